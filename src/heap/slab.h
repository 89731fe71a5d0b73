/* One slab: a frame's worth of blocks of one class, and which of them are ready to be issued.
 * Call inside the gate, with the lock of the slab's shard (heap/shelves.h) unless it says not. */
#pragma once

#include "heap/slab_words.h"
#include "os/thread_state.h"

struct slab {
    _Alignas(SLAB_RECORD_BYTES) struct slab_word *words;
    uint64_t *ready;      /* A bit for each block that is safe to issue, and in no cache. */
    uint64_t ready_words; /* A bit for each word of `ready` that is not zero. */
    uint16_t blocks, ready_blocks;
    uint16_t discarded_pages; /* A bit for each page given back since a block was last taken. */
    uint8_t size_class;
    atomic_bool is_trimmed; /* A review has left nothing to give back, and nothing has changed. */
    bool taken_from;        /* Since the last review. */
    uint8_t generation;     /* How many forks lay behind the process that last took from it. */
    uint16_t freed_since_fork;

    /* heap/shelves */
    struct slab *next, *previous;
    _Atomic uint8_t owner; /* One more than its shard. Zero if the frame holds no slab. */
    _Atomic uint8_t shelf;
};

_Static_assert(sizeof(struct slab) == SLAB_RECORD_BYTES, "the table's stride");
_Static_assert(FRAME_BYTES / SMALLEST_PAGE_BYTES <= 16, "a bit for each page");

static inline struct slab *slab_at(heap_offset offset) {
    return &heap.slabs[offset / FRAME_BYTES];
}

static inline heap_offset slab_start(const struct slab *slab) {
    return (size_t)(slab - heap.slabs) * FRAME_BYTES;
}

/* These need no lock, but no other thread may have a way to take the slab's blocks. */

/* Takes a frame from the backend. All its blocks are ready. NULL if out of memory. */
struct slab *slab_create(unsigned size_class);
/* For an empty slab. Fails, and changes nothing, if out of memory. */
bool slab_change_class(struct slab *slab, unsigned size_class);
/* Returns an empty slab to the backend. */
void slab_destroy(struct slab *slab);
/* Gives back the physical pages that slab_unused_pages named. */
void slab_discard_pages(const struct slab *slab, unsigned pages);

void slab_note_taken(struct slab *slab);
/* Makes the first ready block live, and returns it. There must be one. */
heap_offset slab_issue(struct slab *slab);
/* Whether a word with ready blocks is in no thread's bin. */
bool slab_can_fill_bin(const struct slab *slab);
/* Moves at most `wanted` ready blocks to an empty bin, lowest first. Returns how many. */
size_t slab_fill_bin(struct slab *slab, struct cache_bin *bin, size_t wanted);
/* Makes the blocks of the bin's current word ready again. Returns how many. */
size_t slab_take_back(struct slab *slab, struct cache_bin *bin);
/* Makes dead blocks ready, given a bitmap of them. Returns how many. */
size_t slab_add_ready(struct slab *slab, const uint64_t *blocks);

/* Whether a block from it would make the kernel copy a page that the parent of a fork has too, for
 * the sake of a small hole. That ends once this process has freed enough of it to have copied it.
 */
bool slab_is_inherited(const struct slab *slab);
void slabs_reset_in_child(void);
/* True in a fork child, until it learns that the pages are its own, as when its parent has gone. */
bool slabs_are_shared(void);
void slabs_end_sharing(void);
/* The frees that later sweeps release are this process's own. */
void slabs_end_sweep(void);

/* A bit for each page that holds only ready blocks. */
unsigned slab_unused_pages(const struct slab *slab);

/* The bits, in one word of a bitmap, that stand for blocks. */
static inline uint64_t slab_block_mask(const struct slab *slab, size_t word) {
    size_t count = slab->blocks - smaller(slab->blocks, word * WORD_BITS);
    return count < WORD_BITS ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
