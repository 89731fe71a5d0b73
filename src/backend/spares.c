#include "backend/spares.h"

#include "os/lock.h"
#include "os/memory.h"
#include "space/block.h"
#include "space/pages.h"

#define SPAN_LIMIT (4 * LARGEST_PAGE_BYTES)

static struct lock lock;
/* A block's record is idle while it waits, so its `usable` leads to the next block. */
static struct stack {
    heap_offset top;
    size_t count, fewest; /* The lowest count since blocks were last given back. */
} stacks[SPAN_LIMIT / SMALLEST_PAGE_BYTES];
static atomic_bool is_in_use;

static struct stack *stack_for(size_t span) {
    return &stacks[span / SMALLEST_PAGE_BYTES];
}

bool spares_add(heap_offset block, size_t span) {
    heap_offset run_end;
    if (span >= SPAN_LIMIT || pages_run(block, block + span, &run_end) != PAGE_OPEN ||
        run_end != block + span)
        return false;
    struct stack *stack = stack_for(span);
    lock_acquire(&lock);
    large_at(block)->usable = stack->top;
    stack->top = block;
    stack->count++;
    store_relaxed(&is_in_use, true);
    lock_release(&lock);
    return true;
}

heap_offset spares_take(size_t span) {
    if (span >= SPAN_LIMIT) return NO_OFFSET;
    struct stack *stack = stack_for(span);
    lock_acquire(&lock);
    heap_offset block = stack->count > 0 ? stack->top : NO_OFFSET;
    if (block != NO_OFFSET) {
        stack->top = large_at(block)->usable;
        stack->fewest = smaller(stack->fewest, --stack->count);
    }
    lock_release(&lock);
    return block;
}

static size_t count_surplus(struct stack *stack, enum spares_share share) {
    lock_acquire(&lock);
    size_t surplus = share == SPARES_ALL ? stack->count : stack->fewest;
    stack->fewest = stack->count;
    lock_release(&lock);
    return surplus;
}

void spares_give_back(enum spares_share share, void (*give)(heap_offset block, size_t span)) {
    if (!load_relaxed(&is_in_use)) return;
    for (size_t span = PAGE_BYTES; span < SPAN_LIMIT; span += PAGE_BYTES) {
        heap_offset block;
        for (size_t left = count_surplus(stack_for(span), share);
             left > 0 && (block = spares_take(span)) != NO_OFFSET; left--) {
            memory_discard(heap.base + block, span);
            give(block, span);
        }
    }
}
