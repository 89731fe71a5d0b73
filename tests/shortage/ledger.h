/* What the workload's threads hold, and the freed blocks that they still point to. It is all
 * static, so that keeping it cannot fail. */
#pragma once

#include "preload/support.h"

enum { MOST_SLOTS = 2048 };

/* A live block is filled with `filling` over its whole usable size. */
struct block {
    unsigned char *start;
    size_t usable;
    unsigned char filling;
};

/* Takes an empty or full slot that no other thread has taken, of the first `slots`, from `*slot`
 * on. Its block is off the ledger until it is put back. */
struct block ledger_take(size_t *slot, size_t slots);
/* Fails if the block overlaps a live one, or a freed one that is pointed to. */
void ledger_put(size_t slot, struct block block);

/* Keeps a pointer to a block that is about to be freed, in place of the oldest such pointer. */
void ledger_pin(struct block block, size_t offset);
/* Allocates until a few of them come back, or plainly will not. For one thread alone. */
void ledger_seek_pinned_blocks(void);
void ledger_unpin_all(void);

/* The control: pointers are kept hidden, and their blocks are counted as they come back. */
void ledger_hide_pins(void);
size_t ledger_reissued(void);
