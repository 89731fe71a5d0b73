/* What every allocating entry point shares. These set errno on failure only. */
#pragma once

#include "heap/cache.h"

/* For any request. The alignment is a power of two. */
void *allocate_general(size_t request, size_t alignment, bool zeroed);

/* A large block that can grow in place by `room_bytes`, if there are addresses to spare. */
void *allocate_with_room(size_t request, size_t room_bytes);

/* For a class whose bin has a block. */
FAST_PATH void *allocate_cached(unsigned size_class) {
    this_thread.allocated_bytes += class_sizes[size_class] - 1U;
    return cache_take(size_class);
}

FAST_PATH void *allocate(size_t request) {
    if (likely(request < LARGEST_SMALL_SIZE)) {
        unsigned size_class = class_for_request(request);
        if (likely(cache_has_block(size_class))) return allocate_cached(size_class);
    }
    return allocate_general(request, GRANULE_BYTES, false);
}

/* The usable size of the block that such a request gets. Zero if no object can be so large. */
size_t allocation_size(size_t request, size_t alignment);
/* Zero for anything but a live block. */
size_t usable_size(const void *pointer);
