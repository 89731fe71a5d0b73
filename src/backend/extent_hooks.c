/* A hook returns false for success. */
#include "backend/extent_hooks.h"

#include <sys/mman.h>

#include "config/options.h"
#include "os/memory.h"
#include "space/pages.h"

/* jemalloc's own slabs are as short as one page: opening their neighbours too saves most of the
 * system calls. Extents start on such a boundary, so a window never reaches into another arena. */
#define OPENING_WINDOW FRAME_BYTES

static void *allocate_metadata(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment,
                               bool *zero, bool *commit, unsigned arena) {
    (void)hooks, (void)arena;
    if (wanted != NULL) return NULL;
    /* Metadata comes in whole huge pages, as long as those of the machine that built jemalloc. The
     * store's end is aligned only for the usual length. */
    size_t slack = alignment > RECORD_BLOCK_BYTES ? alignment : 0;
    uintptr_t memory = (uintptr_t)layout_extend_store(STORE_BACKEND, size + slack);
    *zero = *commit = true;
    return (void *)align_up(memory, alignment);
}

/* The end of the extents that hold the first SMALL_HEAP_BYTES of slabs. */
static _Atomic heap_offset first_slabs_end;

/* Slabs use most of their pages, so huge ones waste little, and a small heap is spared even that.
 * The advice depends only on the place, so that a frame which is mapped again joins its neighbours.
 * pages_open has advised the start of the heap already. */
static void advise_slabs(heap_offset start, size_t length) {
    bool among_first = start < first_slabs_end;
    if (among_first ? start + length > SMALL_HEAP_BYTES : options.huge_pages)
        memory_advise(heap.base + start, length, among_first ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

static bool open_frames(const extent_hooks_t *hooks, heap_offset start, size_t length) {
    if (!pages_open(start, length, 0)) return false;
    if (hooks == &slab_hooks) advise_slabs(start, length);
    return true;
}

static bool commit_eagerly(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                           size_t length, unsigned arena) {
    (void)size, (void)arena;
    heap_offset start = heap_offset_of(extent) + offset;
    heap_offset window = align_down(start, OPENING_WINDOW);
    return !open_frames(hooks, window, align_up(start + length, OPENING_WINDOW) - window);
}

static bool commit_lazily(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                          size_t length, unsigned arena) {
    (void)hooks, (void)extent, (void)size, (void)offset, (void)length, (void)arena;
    return false;
}

static void *allocate_heap(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment,
                           bool *zero, bool *commit, unsigned arena) {
    (void)arena;
    if (wanted != NULL) return NULL;
    static _Atomic size_t slab_bytes;
    bool for_slabs = hooks == &slab_hooks, among_first = slab_bytes + size <= SMALL_HEAP_BYTES;
    bool huge = for_slabs && !among_first && options.huge_pages && size % HUGE_PAGE_BYTES == 0;
    size_t length = align_up(size, OPENING_WINDOW), covered_before = heap_size();
    heap_offset start =
        layout_extend_heap(length, larger(alignment, huge ? HUGE_PAGE_BYTES : OPENING_WINDOW));
    if (start == NO_OFFSET) return NULL;
    if (heap_size() != covered_before) pages_notice_new_limit();
    if (for_slabs) slab_bytes += size;
    if (for_slabs && among_first) first_slabs_end = start + length;
    if (hooks != &lazy_hooks && !open_frames(hooks, start, length)) return NULL;
    *zero = *commit = true;
    return heap_pointer(start);
}

static bool decommit(extent_hooks_t *hooks, void *extent, size_t size, size_t offset, size_t length,
                     unsigned arena) {
    (void)hooks, (void)size, (void)arena;
    pages_seal(heap_offset_of(extent) + offset, length);
    return false;
}

/* With slabs, everything in this arena starts a frame, so the frame is unused from a free page on.
 * jemalloc would never decommit the gap after a slab, and it would stay as a mapping of its own.
 * Whatever takes the gap also takes the pages before it, and their commit opens the whole frame. */
static bool decommit_rest_of_frame(extent_hooks_t *hooks, void *extent, size_t size, size_t offset,
                                   size_t length, unsigned arena) {
    heap_offset start = heap_offset_of(extent) + offset;
    if (options.reuse) length = align_up(start + length, FRAME_BYTES) - start;
    if (options.reuse && !options.huge_pages && pages_try_park(start, length)) return false;
    return decommit(hooks, extent, size, offset, length, arena);
}

static bool split(extent_hooks_t *hooks, void *extent, size_t size, size_t first_size,
                  size_t second_size, bool committed, unsigned arena) {
    (void)hooks, (void)extent, (void)size, (void)first_size, (void)second_size;
    (void)committed, (void)arena;
    return false;
}

static bool merge(extent_hooks_t *hooks, void *first, size_t first_size, void *second,
                  size_t second_size, bool committed, unsigned arena) {
    (void)hooks, (void)first, (void)first_size, (void)second, (void)second_size;
    (void)committed, (void)arena;
    return false;
}

extent_hooks_t metadata_hooks = {.alloc = allocate_metadata};

extent_hooks_t slab_hooks = {.alloc = allocate_heap,
                             .commit = commit_eagerly,
                             .decommit = decommit_rest_of_frame,
                             .split = split,
                             .merge = merge};

extent_hooks_t eager_hooks = {.alloc = allocate_heap,
                              .commit = commit_eagerly,
                              .decommit = decommit,
                              .split = split,
                              .merge = merge};

extent_hooks_t lazy_hooks = {.alloc = allocate_heap,
                             .commit = commit_lazily,
                             .decommit = decommit,
                             .split = split,
                             .merge = merge};
