/* What realloc and its jemalloc cousins share. */
#pragma once

#include "runtime/allocate.h"
#include "runtime/deallocate.h"
#include "runtime/growth.h"

/* A small block moves when it would keep more than twice what it needs. */
FAST_PATH bool small_block_would_waste(size_t size, size_t request) {
    return request < size / 2 && size > GRANULE_BYTES + class_padding;
}

/* The pointer is not NULL. On failure the block is untouched and errno is set. */
void *reallocate_general(void *pointer, size_t request, size_t alignment);
/* The same, but the block's usable size becomes that of a new block, as nallocx promises. */
void *reallocate_exactly(void *pointer, size_t request, size_t alignment);

FAST_PATH void *reallocate(void *pointer, size_t request) {
    struct slab_block block;
    if (likely(request < LARGEST_SMALL_SIZE) && find_bufferable(pointer, &block)) {
        if (request <= class_usable(block.size) && !small_block_would_waste(block.size, request))
            return likely(slab_block_is_live(block))
                       ? pointer
                       : reallocate_general(pointer, request, GRANULE_BYTES);
        bool is_creeping = growth_is_creeping(
            block.start, class_for_request(class_usable(block.size)), block.size - 1, request);
        unsigned size_class = class_for_request(is_creeping ? growth_small_room(request) : request);
        if (likely(cache_has_block(size_class) && slab_block_claim(block))) {
            void *moved =
                memcpy(allocate_cached(size_class), pointer, smaller(block.size - 1, request));
            growth_note_move(moved, size_class);
            this_thread.freed_bytes += block.size - 1;
            buffer_add(block.start, block.size);
            barrier_fence();
            erase_small(pointer, block.size);
            return moved;
        }
    }
    return reallocate_general(pointer, request, GRANULE_BYTES);
}

/* Whether the live block now holds the request without having moved. */
bool resize_in_place(void *pointer, size_t request);
