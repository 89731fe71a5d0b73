#include "fake_backend.h"

#include "space/pages.h"
#include "space/size_class.h"
#include "support.h"

enum { FRAMES = 2048 };

_Atomic size_t slabs_taken, slabs_returned;
/* The only ordering that this lends is from a frame's return to its next use. */
static atomic_bool in_use[FRAMES];

size_t backend_slab_bytes(void) {
    return 56 * KIB;
}

heap_offset backend_take_slab(void) {
    for (size_t frame = 0; frame < FRAMES; frame++) {
        if (load_relaxed(&in_use[frame]) ||
            atomic_exchange_explicit(&in_use[frame], true, memory_order_acquire))
            continue;
        heap_offset slab = frame * FRAME_BYTES;
        for (heap_offset page = slab; page < slab + backend_slab_bytes(); page += PAGE_BYTES)
            store_relaxed(&heap.page_state[page / PAGE_BYTES], PAGE_OPEN);
        atomic_fetch_add_explicit(&slabs_taken, 1, memory_order_relaxed);
        return slab;
    }
    check_failed("a frame is free");
}

/* Writes to each page, so as to race with any thread that still has a block there. */
void backend_return_slab(heap_offset slab) {
    CHECK(slab % FRAME_BYTES == 0 && load_relaxed(&in_use[slab / FRAME_BYTES]));
    for (heap_offset page = slab; page < slab + backend_slab_bytes(); page += PAGE_BYTES) {
        CHECK(class_at(page) == NOT_SMALL);
        *(volatile char *)heap_pointer(page) = 0;
    }
    atomic_fetch_add_explicit(&slabs_returned, 1, memory_order_relaxed);
    atomic_store_explicit(&in_use[slab / FRAME_BYTES], false, memory_order_release);
}

struct backend_run backend_begin_run(void) {
    check_failed("no run begins");
}

void backend_end_run(struct backend_run run) {
    (void)run;
    check_failed("no run ends");
}

heap_offset backend_take_small(size_t size, struct backend_run run) {
    (void)size, (void)run;
    check_failed("no direct block is taken");
}

void backend_return_small(heap_offset block, size_t size, struct backend_run run) {
    (void)block, (void)size, (void)run;
    check_failed("no direct block is returned");
}
