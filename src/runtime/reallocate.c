#include "runtime/reallocate.h"

#include <errno.h>

#include "diagnose/bad_free.h"
#include "heap/large.h"
#include "os/gate.h"
#include "runtime/allocate.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/deallocate.h"
#include "space/live.h"

/* A large block keeps only addresses that it does not need, so it is allowed many more. */
enum { LARGE_SLACK = 16 };

static bool resize_claimed(struct block block, size_t request) {
    if (block.size_class != NOT_SMALL) return request <= class_usable(block.span);
    if (request >= heap.capacity) return false;
    if (request == block.usable) return true;
    /* The program may use all that nallocx gives for the request. */
    request = allocation_size(request, GRANULE_BYTES);
    int saved_errno = errno;
    size_t kept = large_usable_for(request);
    barrier_fence();
    if (kept < block.usable && barrier_is_on())
        barrier_mark_block(block.start + kept, block.usable - kept);
    gate_enter();
    bool resized = large_resize(block.start, request);
    gate_leave();
    if (resized) {
        this_thread.freed_bytes += block.usable;
        this_thread.allocated_bytes += kept;
    }
    errno = saved_errno;
    return resized;
}

static bool would_waste(struct block block, size_t request) {
    return block.size_class != NOT_SMALL ? small_block_would_waste(block.span, request)
                                         : request < block.span / LARGE_SLACK;
}

static void *allocate_aligned(size_t request, size_t alignment) {
    return alignment <= GRANULE_BYTES ? allocate(request)
                                      : allocate_general(request, alignment, false);
}

static void *allocate_small_room(size_t request) {
    int saved_errno = errno;
    void *block = allocate(growth_small_room(request));
    errno = saved_errno;
    return block != NULL ? block : allocate(request);
}

/* A large block gets only addresses as its room: it takes no more pages until it grows into them.
 */
static void *allocate_to_grow(struct block block, size_t request) {
    bool is_creeping = growth_is_creeping(block.start, block.size_class, block.usable, request);
    void *moved = !is_creeping                   ? allocate(request)
                  : request < LARGEST_SMALL_SIZE ? allocate_small_room(request)
                                                 : allocate_with_room(request, request);
    if (moved != NULL) growth_note_move(moved, class_at(heap_offset_of(moved)));
    return moved;
}

static void *reallocate_foreign(void *pointer, size_t request, size_t alignment) {
    if (bypass_is_on()) return bypass_reallocate(pointer, request, alignment);
    size_t old_size = bootstrap_usable_size(pointer);
    if (old_size == 0) {
        bad_free("realloc", pointer);
        errno = EINVAL;
        return NULL;
    }
    void *moved = allocate_aligned(request, alignment);
    return moved != NULL ? memcpy(moved, pointer, smaller(old_size, request)) : NULL;
}

enum fit { FIT_ANY, FIT_EXACT, FIT_EXACT_AND_MOVED };

/* This needs no claim, so the block stays watched, and no report takes it for a freed one. */
static bool small_block_can_stay(heap_offset start, size_t request) {
    size_t size = live_test(start) ? class_sizes[class_at(start)] : 0;
    return size != 0 && request <= class_usable(size) && !small_block_would_waste(size, request);
}

/* Otherwise the block is claimed throughout, so a racing free is refused and cannot unmap it under
 * us. */
static void *reallocate_block(void *pointer, size_t request, size_t alignment, enum fit fit) {
    heap_offset start = heap_offset_of(pointer);
    bool aligned = ((uintptr_t)pointer & (alignment - 1)) == 0;
    bool may_stay = aligned && fit != FIT_EXACT_AND_MOVED;
    if (may_stay && small_block_can_stay(start, request)) return pointer;
    if (!could_be_block(start) || !live_clear(start))
        return reallocate_foreign(pointer, request, alignment);
    struct block block = block_at(start);
    bool stays = may_stay && !would_waste(block, request) && resize_claimed(block, request);
    bool may_add_room = fit == FIT_ANY && alignment <= GRANULE_BYTES;
    void *moved = stays          ? NULL
                  : may_add_room ? allocate_to_grow(block, request)
                                 : allocate_aligned(request, alignment);
    if (moved == NULL) {
        stays = stays || (aligned && resize_claimed(block, request));
        live_set(start);
        return stays ? pointer : NULL;
    }
    memcpy(moved, pointer, smaller(block.usable, request));
    barrier_fence();
    quarantine_claimed(start);
    return moved;
}

void *reallocate_general(void *pointer, size_t request, size_t alignment) {
    return reallocate_block(pointer, request, alignment, FIT_ANY);
}

/* Only a large block can change its usable size, and only to that of another large block. */
void *reallocate_exactly(void *pointer, size_t request, size_t alignment) {
    size_t old_size = usable_size(pointer);
    size_t size = larger(request, allocation_size(request, alignment));
    bool can_resize = old_size >= LARGEST_SMALL_SIZE && size >= LARGEST_SMALL_SIZE;
    return reallocate_block(pointer, size, alignment,
                            size != old_size && !can_resize ? FIT_EXACT_AND_MOVED : FIT_EXACT);
}

bool resize_in_place(void *pointer, size_t request) {
    heap_offset start = heap_offset_of(pointer);
    return live_test(start) && resize_claimed(block_at(start), request);
}
