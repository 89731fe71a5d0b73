#include "heap/batch.h"

#include "os/lock.h"

#define GROWTH_BYTES (320 * KIB)

_Static_assert(GROWTH_BYTES % (GROUP_BATCHES * sizeof(struct batch)) == 0, "whole groups");

static struct lock lock;
static struct batch *unused_groups, *untouched, *untouched_end;

static struct batch *take_untouched_group(void) {
    if (untouched == untouched_end) {
        untouched = layout_extend_store(STORE_BATCHES, GROWTH_BYTES);
        untouched_end = untouched != NULL ? untouched + GROWTH_BYTES / sizeof *untouched : NULL;
        if (untouched == NULL) return NULL;
    }
    struct batch *group = untouched;
    untouched += GROUP_BATCHES;
    for (size_t i = 1; i < GROUP_BATCHES; i++) group[i - 1].next = &group[i];
    return group;
}

struct batch *batch_new_group(void) {
    lock_acquire(&lock);
    struct batch *group = unused_groups;
    if (group != NULL)
        unused_groups = group->next_group;
    else
        group = take_untouched_group();
    lock_release(&lock);
    return group;
}

struct batch *batch_new(void) {
    struct batch *batch = batch_new_group();
    if (batch == NULL) return NULL;
    batch_delete(batch->next);
    batch->next = NULL;
    batch->count = 0;
    return batch;
}

void batch_delete(struct batch *chain) {
    while (chain != NULL) {
        struct batch *group = chain, *last = chain;
        for (size_t length = 1; length < GROUP_BATCHES && last->next != NULL; length++)
            last = last->next;
        chain = last->next;
        last->next = NULL;
        lock_acquire(&lock);
        group->next_group = unused_groups;
        unused_groups = group;
        lock_release(&lock);
    }
}
