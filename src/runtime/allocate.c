#include "runtime/allocate.h"

#include <errno.h>
#include <string.h>

#include "arch/cpu.h"
#include "config/options.h"
#include "diagnose/origins.h"
#include "heap/large.h"
#include "heap/pool.h"
#include "os/gate.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
#include "sweep/sweeper.h"

/* Slabs start on a page, and a class that is chosen for a multiple of a power of two is itself
 * such a multiple: so rounding the size up is all that alignment takes. */
static unsigned class_for(size_t request, size_t alignment) {
    if (alignment > PAGE_BYTES) return NOT_SMALL;
    size_t rounded = request | (alignment - 1);
    return rounded < LARGEST_SMALL_SIZE ? class_for_request(rounded) : NOT_SMALL;
}

static NOINLINE heap_offset take_block(size_t request, size_t alignment, bool zeroed,
                                       bool may_cache) {
    unsigned size_class = class_for(request, alignment);
    heap_offset block = NO_OFFSET;
    gate_enter();
    if (size_class == NOT_SMALL) {
        block = large_allocate(request, alignment, zeroed);
    } else if (!cache_is_empty(size_class) || cache_refill(size_class)) {
        block = heap_offset_of(cache_take(size_class));
        if (zeroed) memset(heap_pointer(block), 0, class_sizes[size_class]);
        if (!may_cache) cache_drain();
    }
    gate_leave();
    return block;
}

static bool needs_backend(size_t request, size_t alignment) {
    unsigned size_class = class_for(request, alignment);
    return size_class == NOT_SMALL || (cache_is_empty(size_class) && pool_is_empty(size_class));
}

static bool reclaim(void) {
    if (sweeper_reentered()) return false;
    sweeper_flush_and_sweep();
    thread_trim();
    return true;
}

static void *allocate_from_heap(size_t request, size_t alignment, bool zeroed) {
    bool may_cache = thread_note_allocation();
    if (may_cache) sweeper_tend();
    if (needs_backend(request, alignment)) sweeper_before_growth();
    if (options.origins) may_cache = false;
    heap_offset block = take_block(request, alignment, zeroed, may_cache);
    if (block == NO_OFFSET && reclaim()) block = take_block(request, alignment, zeroed, may_cache);
    if (options.origins && block != NO_OFFSET) origins_note_allocation(block);
    if (request >= LARGEST_SMALL_SIZE) cpu_scrub_stack();
    return block != NO_OFFSET ? heap_pointer(block) : NULL;
}

void *allocate_slow(size_t request, size_t alignment, bool zeroed) {
    if (bypass_is_on()) return bypass_allocate(request, alignment, zeroed);
    int saved_errno = errno;
    void *block = NULL;
    if (!runtime_ensure())
        block = bootstrap_allocate(request, alignment);
    else if (request < HEAP_CAPACITY && alignment < HEAP_CAPACITY)
        block = allocate_from_heap(request, alignment, zeroed);
    errno = block != NULL ? saved_errno : ENOMEM;
    return block;
}

size_t allocation_size(size_t request, size_t alignment) {
    if (bypass_is_on()) return request;
    if (!runtime_ensure() || request >= HEAP_CAPACITY || alignment >= HEAP_CAPACITY) return 0;
    unsigned size_class = class_for(request, alignment);
    return size_class != NOT_SMALL ? class_sizes[size_class] - 1U : large_usable_for(request);
}

size_t usable_size(const void *pointer) {
    heap_offset block = heap_offset_of(pointer);
    if (!live_test(block))
        return bypass_is_on() ? bypass_usable_size(pointer) : bootstrap_usable_size(pointer);
    unsigned size_class = class_at(block);
    return size_class != NOT_SMALL ? class_sizes[size_class] - 1U : large_at(block)->usable;
}
