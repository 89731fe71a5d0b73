/* The address range: the heap, and below it a slot for each table and store of ours.
 *
 * Nothing is reserved, since reservations count against RLIMIT_AS and mlockall. The range is at a
 * random place where the kernel maps nothing unasked, and each part is mapped as it grows. Heap
 * locations are passed around as offsets, which pin nothing if they are left on a stack. */
#pragma once

#include <stdatomic.h>

#include "arch/machine.h"
#include "base/bits.h"

#define GRANULE_BYTES ((size_t)16)
#define GRANULES_PER_PAGE (PAGE_BYTES / GRANULE_BYTES)
#define SHADOW_WORDS_PER_PAGE (GRANULES_PER_PAGE / WORD_BITS)
/* The heap is cut into frames. A slab starts where a frame does, and has it to itself. */
#define FRAME_BYTES (64 * KIB)
#define MOST_HEAP_CAPACITY (4096 * GIB)
/* A heap this small never has huge pages: each would weigh more than all that an idle process uses.
 */
#define SMALL_HEAP_BYTES (16 * MIB)

/* The heap's base, and each slot, is a multiple of this. So are jemalloc's blocks of records. */
#define RECORD_BLOCK_BYTES (2 * MIB)

typedef size_t heap_offset;
#define NO_OFFSET SIZE_MAX

/* No large block is shorter, so no two start in the same entry of their table. */
#define LARGE_TABLE_STRIDE (16 * KIB)

struct large_block {
    size_t usable; /* What the program may use: the only bytes that can be other than zero. */
    /* Whole pages, more than `usable`. A pointer anywhere in them pins the block. Zero once the
     * block has been released. */
    size_t span : 57;
    size_t is_freed : 1;   /* For reports: during realloc, a block is not live either. */
    size_t first_page : 2; /* Where in the entry's stride it starts, in SMALLEST_PAGE_BYTES. */
    /* heap/prefault.c: zero, or one more than the index of its size at the time. */
    size_t filled_as : 4;
};

#define REGION_BYTES (4 * MIB)
enum region_content {
    REGION_SLABS,
    REGION_CANDIDATES, /* Small ones, or the start of a large one. */
    REGION_MARKS,
    REGION_CONTENTS
};

typedef uint64_t slab_shape;
enum { SLAB_RECORD_BYTES = 64 };

struct heap_layout {
    uintptr_t base;
    /* The tables cover this much. It only grows, and is zero until we have started. */
    _Atomic size_t size;
    _Atomic uint64_t marking; /* barrier/barrier.h. Every free reads it, as it does `base`. */

    /* An entry for each frame. */
    _Atomic slab_shape *shapes;   /* space/slab_map.h */
    struct slab *slabs;           /* heap/slab.h */
    struct slab_word *slab_words; /* STORE_SLAB_WORDS, which the shapes point into. */

    /* A bit for each granule. */
    _Atomic uint64_t *direct_live; /* At each direct or watched block that the program owns. */
    _Atomic uint64_t *unbatched;   /* At the start of each freed block that found no batch. */
    _Atomic uint64_t *loose;       /* registry/loose.h: the kernel may hold a pointer to it. */
    _Atomic uint64_t *candidates;  /* All granules of locked-in small blocks. */
    _Atomic uint64_t *marks; /* The shadow map: candidate granules that something points to. */

    /* A byte for each page. */
    _Atomic uint8_t *page_class;  /* The size class of the blocks on it. */
    _Atomic uint8_t *page_state;  /* enum page_state */
    _Atomic uint8_t *page_sweep;  /* enum page_sweep_flag */
    _Atomic uint8_t *page_marked; /* Whether any of its bits in `marks` is set. */

    struct large_block *large;
    _Atomic uint8_t (*regions)[REGION_CONTENTS]; /* space/regions.h */

    uint16_t *block_starts;   /* space/candidates.c: an entry for each page. */
    _Atomic uint64_t *traced; /* sweep/trace.c: a bit for each granule. */

    size_t capacity; /* The size never passes this. It depends on the address space. */
};

extern HIDDEN struct heap_layout heap;

static inline void *heap_pointer(heap_offset offset) {
    return (void *)(heap.base + offset);
}

/* For a pointer that the processor could follow. */
static inline heap_offset heap_offset_of(const void *pointer) {
    return machine_untagged((uintptr_t)pointer) - heap.base;
}

/* The same for a word that may be a pointer with any tag. */
static inline heap_offset heap_offset_in(uintptr_t word) {
    return (word & ADDRESS_MASK) - heap.base;
}

static inline size_t heap_size(void) {
    return atomic_load_explicit(&heap.size, memory_order_acquire);
}

static inline bool heap_holds(uintptr_t address) {
    return address - heap.base < heap_size();
}

/* Memory for our own use that no sweep reads. Each store is contiguous and never shrinks. */
enum store {
    STORE_BACKEND,
    STORE_BATCHES,
    STORE_SLAB_WORDS,
    STORE_STACKS,
    STORE_WORK,
    STORE_THREADS,
    STORE_TRIAL,
    STORE_ORIGIN_CHAINS,
    STORE_ORIGINS,
    STORE_TRACES,
    STORE_PINS,
    STORE_CRASH_STACK,
    STORE_DESCRIPTORS,
    STORE_COPIES,
    STORE_TIMERS,
    STORE_PROTECTED,
    STORE_PAGE_SET,
    STORE_EDGE_LOG,
    STORE_PLACES,
    STORE_POISON_HISTORY,
    STORE_COUNT
};

/* How much a store may grow at a time outside the gate. */
#define SWEEP_STORE_STEP (64 * KIB)

bool layout_start(void);

/* Hands out heap addresses, unmapped but covered by the tables. NO_OFFSET if there are none, or
 * if the kernel would refuse that much memory. */
heap_offset layout_extend_heap(size_t length, size_t alignment);

/* Call when heap pages have been mapped, before they are touched. */
void layout_advise_heap(heap_offset start, heap_offset end);

/* Maps `length` more bytes, in whole pages, at the store's end. NULL on failure. */
void *layout_extend_store(enum store store, size_t length);

/* What is mapped of each table and store, in address order, unless all lie far from `near`. Returns
 * how many spans that is. */
enum { MOST_OWN_SPANS = 36 };
size_t layout_own_spans(struct span spans[MOST_OWN_SPANS], struct span near);

/* Whether the bytes lie in what is mapped of one table or store. */
bool layout_has_mapped(uintptr_t address, size_t length);

void layout_reset_in_child(void);
