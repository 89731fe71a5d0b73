/* What a poisoned pointer used to point to. */
#pragma once

#include "inspect/blocks.h"
#include "inspect/records.h"
#include "space/poisoned.h"

/* For the offset that a word points to. */
static inline bool is_poisoned(heap_offset offset) {
    return description.poisons && is_in_mirror(offset);
}

struct poisoned_target {
    /* In the mirror. If the block is no longer remembered, it has no bytes and a span of one. */
    struct block_extent block;
    struct origin origin;
    bool has_namesakes; /* Pointers to an earlier block at that address were poisoned too. */
};

/* For such an offset: the last block there whose pointers were poisoned. */
struct poisoned_target poison_history_find(heap_offset offset);
