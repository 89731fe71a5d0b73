/* Each thread's supply of small blocks: one batch for each class. */
#pragma once

#include "arch/cpu.h"
#include "heap/batch.h"
#include "os/thread_state.h"
#include "space/live.h"
#include "space/size_class.h"

FAST_PATH bool cache_is_empty(unsigned size_class) {
    return this_thread.bins[size_class].next == this_thread.bins[size_class].end;
}

FAST_PATH void *cache_take(unsigned size_class) {
    struct cache_bin *bin = &this_thread.bins[size_class];
    const batch_entry *next = bin->next++;
    heap_offset block = entry_block(bin->window, next[0]);
    void *following = heap_pointer(entry_block(bin->window, next[LOOK_AHEAD])),
         *pointer = heap_pointer(block);
    live_set(block);
    cpu_prefetch_to_write(following);
    return pointer;
}

/* Both inside the gate. Refilling fails only when out of memory. */
bool cache_refill(unsigned size_class);
void cache_drain(void);

/* For the study build only: makes a freed block the next to be issued, if there is room. */
bool cache_put_back(unsigned size_class, heap_offset block);
