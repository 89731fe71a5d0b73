#include "runtime/allocate.h"

#include <errno.h>
#include <string.h>

#include "arch/cpu.h"
#include "config/options.h"
#include "diagnose/origins.h"
#include "diagnose/sampling.h"
#include "heap/direct.h"
#include "heap/large.h"
#include "os/gate.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"

/* Slabs start on a page, and a class that is chosen for a multiple of a power of two is itself
 * such a multiple: so rounding the size up is all that alignment takes. */
FAST_PATH unsigned class_for(size_t request, size_t alignment) {
    if (alignment > PAGE_BYTES || request >= LARGEST_SMALL_SIZE) return NOT_SMALL;
    size_t rounded = (request + class_padding) | (alignment - 1);
    return rounded < LARGEST_SMALL_SIZE ? class_for_request(rounded - class_padding) : NOT_SMALL;
}

struct request {
    size_t bytes, alignment, room_bytes;
    unsigned size_class;
    bool zeroed;
    struct refill refill;
};

static NOINLINE heap_offset take_block(const struct request *request) {
    gate_enter();
    heap_offset block = request->size_class != NOT_SMALL
                            ? cache_refill(request->size_class, request->refill)
                            : large_allocate(request->bytes, request->room_bytes,
                                             request->alignment, request->zeroed);
    gate_leave();
    return block;
}

/* Other threads may take what a sweep releases, so this goes on while sweeps release enough. */
static NOINLINE heap_offset reclaim_block(const struct request *request) {
    enum { MOST_SWEEPS = 16 };
    heap_offset block = NO_OFFSET;
    for (int sweeps = 0; sweeps < MOST_SWEEPS && block == NO_OFFSET; sweeps++) {
        uint64_t released_before = counter_get(released_bytes);
        sweeper_flush_and_sweep();
        if (request->size_class != NOT_SMALL && (block = take_block(request)) != NO_OFFSET) break;
        thread_trim();
        block = take_block(request);
        if (counter_get(released_bytes) - released_before <= request->bytes) break;
    }
    return block;
}

/* Ready blocks first, then new memory, then whatever can be reclaimed. */
static heap_offset find_block(struct request *request) {
    heap_offset block = NO_OFFSET;
    if (request->size_class != NOT_SMALL && options.reuse) block = take_block(request);
    if (block != NO_OFFSET) return block;
    sweeper_before_growth();
    request->refill.may_grow = true;
    block = take_block(request);
    return block != NO_OFFSET || sweeper_reentered() ? block : reclaim_block(request);
}

/* What glibc allocates for a thread of ours is not the program's doing. */
static void tend_sweeper(void) {
    uint64_t allocated = this_thread.allocated_bytes, freed = this_thread.freed_bytes;
    sweeper_tend();
    this_thread.allocated_bytes = allocated;
    this_thread.freed_bytes = freed;
}

static void *allocate_from_heap(struct request request) {
    bool may_keep = thread_note_allocation();
    if (may_keep) tend_sweeper();
    request.size_class = class_for(request.bytes, request.alignment);
    request.refill.most_kept = may_keep ? sampling_room(request.size_class) : 0;
    heap_offset block = find_block(&request);
    if (block == NO_OFFSET) return NULL;
    this_thread.allocated_bytes += block_at(block).usable;
    if (origins_are_on() && sampling_chooses(block)) origins_note_allocation(block);
    if (request.size_class == NOT_SMALL)
        cpu_scrub_stack();
    else if (request.zeroed)
        memset(heap_pointer(block), 0, class_sizes[request.size_class]);
    return heap_pointer(block);
}

static NOINLINE void *allocate_slow(size_t request, size_t alignment, bool zeroed,
                                    size_t room_bytes) {
    if (bypass_is_on()) return bypass_allocate(request, alignment, zeroed);
    int saved_errno = errno;
    void *block = NULL;
    if (!runtime_ensure())
        block = bootstrap_allocate(request, alignment);
    else if (request < heap.capacity && alignment < heap.capacity)
        block =
            allocate_from_heap((struct request){request, alignment, room_bytes, .zeroed = zeroed});
    errno = block != NULL ? saved_errno : ENOMEM;
    return block;
}

/* A thread never has a block of the class NOT_SMALL. */
void *allocate_general(size_t request, size_t alignment, bool zeroed) {
    unsigned size_class = class_for(request, alignment);
    void *block;
    if (direct_has_block(size_class))
        block = heap_pointer(direct_pop(size_class));
    else if (cache_has_block(size_class) || cache_advance(size_class))
        block = cache_take(size_class);
    else
        return allocate_slow(request, alignment, zeroed, 0);
    this_thread.allocated_bytes += class_sizes[size_class] - 1U;
    return zeroed ? memset(block, 0, class_sizes[size_class]) : block;
}

void *allocate_with_room(size_t request, size_t room_bytes) {
    return allocate_slow(request, GRANULE_BYTES, false, room_bytes);
}

size_t allocation_size(size_t request, size_t alignment) {
    if (bypass_is_on()) return request;
    if (!runtime_ensure() || request > PTRDIFF_MAX - alignment || alignment > PTRDIFF_MAX) return 0;
    unsigned size_class = class_for(request, alignment);
    return size_class != NOT_SMALL ? class_usable(class_sizes[size_class])
                                   : large_usable_for(request);
}

size_t usable_size(const void *pointer) {
    heap_offset offset = heap_offset_of(pointer);
    struct slab_block block;
    if (likely(could_be_block(offset) && slab_block_find(offset, &block) &&
               slab_block_is_live(block)))
        return class_usable(block.size);
    if (live_test(offset)) {
        struct block direct = block_at(offset);
        return direct.size_class != NOT_SMALL ? class_usable(direct.span) : direct.usable;
    }
    return bypass_is_on() ? bypass_usable_size(pointer) : bootstrap_usable_size(pointer);
}
