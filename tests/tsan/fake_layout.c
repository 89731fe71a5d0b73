/* Stands in for space/layout.c, whose addresses lie in ThreadSanitizer's shadow memory. */
#include <sys/mman.h>

#include "space/layout.h"

#define ROOM_BYTES (256 * MIB)

struct heap_layout heap;
static char *stores[STORE_COUNT];
static _Atomic size_t store_sizes[STORE_COUNT];

static void *room(void) {
    return mmap(NULL, ROOM_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool layout_start(void) {
    heap = (struct heap_layout){.base = (uintptr_t)room(),
                                .size = ROOM_BYTES,
                                .shapes = room(),
                                .slabs = room(),
                                .direct_live = room(),
                                .unbatched = room(),
                                .candidates = room(),
                                .marks = room(),
                                .page_class = room(),
                                .page_state = room(),
                                .page_sweep = room(),
                                .page_marked = room(),
                                .large = room(),
                                .regions = room()};
    for (size_t store = 0; store < STORE_COUNT; store++) stores[store] = room();
    heap.slab_words = (struct slab_word *)stores[STORE_SLAB_WORDS];
    return stores[STORE_COUNT - 1] != MAP_FAILED;
}

/* Relaxed, here and in the other fakes, so as to lend the code under test no ordering. */
void *layout_extend_store(enum store store, size_t length) {
    size_t start = atomic_fetch_add_explicit(&store_sizes[store], align_up(length, PAGE_BYTES),
                                             memory_order_relaxed);
    return start + length <= ROOM_BYTES ? stores[store] + start : NULL;
}

void layout_advise_heap(heap_offset start, heap_offset end) {
    (void)start;
    (void)end;
}
