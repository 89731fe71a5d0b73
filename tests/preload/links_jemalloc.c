/* A program that links jemalloc and uses its extended API. */
#include <jemalloc/jemalloc.h>

#include "support.h"

static void *volatile kept;

SCENARIO(sizes_agree) {
    bool on = true;
    CHECK(mallctl("background_thread", NULL, NULL, &on, sizeof on) == 0);
    for (size_t size = 1; size < 3 * MIB; size += 1 + size / 7) {
        for (int log_alignment = 0; log_alignment < 15; log_alignment += 7) {
            int flags = MALLOCX_LG_ALIGN(log_alignment) | MALLOCX_ZERO;
            char *block = mallocx(size, flags);
            size_t usable = sallocx(block, 0);
            CHECK(usable >= size && usable == nallocx(size, flags) && is_filled(block, 0, usable));
            memset(block, 1, usable);
            size_t grown = xallocx(block, usable + 1, 100, flags);
            CHECK(grown >= usable && grown == sallocx(block, 0));
            block = rallocx(block, 3 * grown, flags);
            CHECK((uintptr_t)block % ((size_t)1 << log_alignment) == 0 &&
                  is_filled(block, 1, usable));
            CHECK(is_filled(block + usable, 0, sallocx(block, 0) - usable));
            sdallocx(block, 3 * grown, flags);
        }
    }
    CHECK(mallocx(SIZE_MAX / 2 + (size_t)opaque(NULL), 0) == NULL);
    size_t allocated = 0, length = sizeof allocated;
    CHECK(mallctl("stats.allocated", &allocated, &length, NULL, 0) == 0);
}

/* jemalloc's batches call back into mallocx, and hand out blocks that are not from our heap. */
SCENARIO(batches_are_refused) {
    void *blocks[4];
    struct {
        void **blocks;
        size_t count, size;
        int flags;
    } request = {blocks, 4, 300, 0};
    size_t taken = 0, length = sizeof taken;
    CHECK(mallctl("experimental.batch_alloc", &taken, &length, &request, sizeof request) == ENOENT);
    CHECK(taken == 0);
}

static NOINLINE hidden free_by(int way) {
    volatile hidden address = HIDE(kept = mallocx(100, MALLOCX_TCACHE_NONE));
    if (way == 0) dallocx(kept, 0);
    if (way == 1) sdallocx(kept, 100, 0);
    if (way == 2) opaque(rallocx(kept, 10000, 0));
    return address;
}

SCENARIO(guarantee) {
    for (int way = 0; way < 3; way++) {
        hidden address = free_by(way);
        CHECK(!is_reissued(address, 100));
        kept = NULL;
        CHECK(is_reissued(address, 100));
    }
}
