#include "heap/direct.h"

#include "backend/backend.h"
#include "heap/usage.h"

/* In a run the backend sets many blocks aside, which only a busy class of short ones is worth. */
enum { SHORTEST_RUN = 32 };

bool direct_fit_classes(void) {
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        size_t size = backend_small_size(class_sizes[size_class]);
        if (size > LARGEST_SMALL_SIZE || size % GRANULE_BYTES != 0) return false;
        class_sizes[size_class] = (uint16_t)size;
    }
    return true;
}

static struct backend_run begin_run(size_t blocks) {
    return blocks >= SHORTEST_RUN ? backend_begin_run() : NO_RUN;
}

static heap_offset take_one(unsigned size_class, struct backend_run run) {
    heap_offset block = backend_take_small(class_sizes[size_class], run);
    /* Only the page where a block starts is ever asked for its class. */
    if (block != NO_OFFSET && class_at(block) != size_class)
        store_relaxed(&heap.page_class[block / PAGE_BYTES], (uint8_t)size_class);
    return block;
}

/* The first that the backend gave ends up on top, so they are issued in its order. */
static void fill(struct batch *stack, unsigned size_class, size_t wanted) {
    struct backend_run run = begin_run(wanted);
    while (stack->count < wanted) {
        heap_offset block = take_one(size_class, run);
        if (block == NO_OFFSET) break;
        batch_add(stack, block);
    }
    backend_end_run(run);
    for (size_t low = 0, high = stack->count; low + 1 < high; low++, high--) {
        batch_entry entry = stack->entries[low];
        stack->entries[low] = stack->entries[high - 1];
        stack->entries[high - 1] = entry;
    }
}

/* The stack is out of reach while the backend runs, because the backend may call malloc. */
static size_t refill(unsigned size_class, size_t wanted) {
    struct batch *stack = this_thread.stacks[size_class];
    this_thread.stacks[size_class] = NULL;
    if (stack == NULL && (stack = batch_new()) == NULL) return 0;
    size_t before = stack->count;
    fill(stack, size_class, smaller(wanted, BATCH_BLOCKS));
    direct_drain(size_class);
    this_thread.stacks[size_class] = stack;
    return stack->count - before;
}

heap_offset direct_take(unsigned size_class, size_t more) {
    heap_offset block = take_one(size_class, NO_RUN);
    if (block == NO_OFFSET) return NO_OFFSET;
    size_t bytes = (1 + (more > 0 ? refill(size_class, more) : 0)) * class_sizes[size_class];
    usage_take(bytes);
    usage_note_small_demand(bytes);
    direct_live_set(block);
    return block;
}

void direct_shrink(unsigned size_class, size_t kept) {
    struct batch *stack = this_thread.stacks[size_class];
    if (stack == NULL || stack->count <= kept) return;
    size_t count = stack->count - kept, size = class_sizes[size_class];
    struct backend_run run = begin_run(count);
    while (stack->count > kept) backend_return_small(batch_block(stack, --stack->count), size, run);
    backend_end_run(run);
    usage_put_back(count * size);
}

void direct_drain(unsigned size_class) {
    direct_shrink(size_class, 0);
    batch_delete(this_thread.stacks[size_class]);
    this_thread.stacks[size_class] = NULL;
}
