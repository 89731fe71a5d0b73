/* What every allocating entry point shares. */
#pragma once

#include "heap/cache.h"

/* Sets errno on failure only. The alignment is a power of two. */
void *allocate_slow(size_t request, size_t alignment, bool zeroed);

FAST_PATH void *allocate(size_t request) {
    if (likely(request < LARGEST_SMALL_SIZE)) {
        unsigned size_class = class_for_request(request);
        if (likely(!cache_is_empty(size_class))) return cache_take(size_class);
    }
    return allocate_slow(request, GRANULE_BYTES, false);
}

/* The usable size of the block that such a request gets. Zero if it cannot be met. */
size_t allocation_size(size_t request, size_t alignment);
/* Zero for anything but a live block. */
size_t usable_size(const void *pointer);
