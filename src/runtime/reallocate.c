#include "runtime/reallocate.h"

#include <errno.h>

#include "diagnose/bad_free.h"
#include "heap/large.h"
#include "os/gate.h"
#include "runtime/allocate.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/deallocate.h"

/* A block moves when it would keep more than this many times what it needs. A large one keeps only
 * addresses, so it is allowed more. */
enum { SMALL_SLACK = 2, LARGE_SLACK = 16 };

static bool resize_claimed(heap_offset block, size_t request) {
    if (class_at(block) != NOT_SMALL) return request < class_sizes[class_at(block)];
    if (request >= HEAP_CAPACITY) return false;
    int saved_errno = errno;
    gate_enter();
    bool resized = large_resize(block, request);
    gate_leave();
    errno = saved_errno;
    return resized;
}

static bool would_waste(heap_offset block, size_t request) {
    if (class_at(block) != NOT_SMALL)
        return request < class_sizes[class_at(block)] / SMALL_SLACK &&
               class_at(block) != FIRST_CLASS;
    return request < large_at(block)->span / LARGE_SLACK;
}

static void *allocate_aligned(size_t request, size_t alignment) {
    return alignment <= GRANULE_BYTES ? allocate(request)
                                      : allocate_slow(request, alignment, false);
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

/* The block is claimed throughout, so a racing free is refused and cannot unmap it under us. */
void *reallocate(void *pointer, size_t request, size_t alignment) {
    heap_offset block = heap_offset_of(pointer);
    if (!could_be_block(block) || !live_clear(block))
        return reallocate_foreign(pointer, request, alignment);
    bool aligned = ((uintptr_t)pointer & (alignment - 1)) == 0;
    bool stays = aligned && !would_waste(block, request) && resize_claimed(block, request);
    void *moved = stays ? NULL : allocate_aligned(request, alignment);
    if (moved == NULL) {
        stays = stays || (aligned && resize_claimed(block, request));
        live_set(block);
        return stays ? pointer : NULL;
    }
    size_t small_size = class_sizes[class_at(block)];
    memcpy(moved, pointer,
           smaller(small_size != 0 ? small_size - 1 : large_at(block)->usable, request));
    quarantine_claimed(block);
    return moved;
}

bool resize_in_place(void *pointer, size_t request) {
    heap_offset block = heap_offset_of(pointer);
    return live_test(block) && resize_claimed(block, request);
}
