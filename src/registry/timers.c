#include "registry/timers.h"

#include "barrier/barrier.h"
#include "registry/formats.h"
#include "registry/table.h"
#include "space/shadow.h"

enum { FIRST_LEVEL_SLOTS = 256 };

/* Levels of slots, each twice as long as the last. A timer's number gives it one slot in each, and
 * it takes the first that is free. */
static struct table slots = {.store = STORE_TIMERS};

static size_t index_in(size_t level_slots, uintptr_t timer) {
    return (level_slots - FIRST_LEVEL_SLOTS + timer % level_slots) * TIMER_WORDS;
}

bool timers_record(uint32_t timer, uintptr_t value) {
    heap_offset target = heap_offset_in(value);
    if (target >= heap_size()) return true;
    for (size_t level_slots = FIRST_LEVEL_SLOTS;; level_slots *= 2) {
        _Atomic uint64_t *slot = table_reach(&slots, index_in(level_slots, timer));
        if (slot == NULL) return false;
        if (!atomic_compare_exchange_strong(&slot[TIMER_TARGET], &(uint64_t){0}, target + 1))
            continue;
        slot[TIMER_NUMBER] = (uint64_t)timer + 1;
        barrier_mark_word(value);
        return true;
    }
}

_Atomic uint64_t *timers_find(uintptr_t timer) {
    for (size_t level_slots = FIRST_LEVEL_SLOTS;; level_slots *= 2) {
        _Atomic uint64_t *slot = table_find(&slots, index_in(level_slots, timer));
        if (slot == NULL || (slot[TIMER_NUMBER] != 0 && slot[TIMER_NUMBER] - 1 == timer))
            return slot;
    }
}

void timers_release(_Atomic uint64_t *slot) {
    slot[TIMER_NUMBER] = 0;
    uint64_t target = atomic_exchange(&slot[TIMER_TARGET], 0);
    if (target != 0) barrier_mark_word(heap.base + target - 1);
}

void timers_visit(registry_visitor *visit, void *context) {
    for (size_t index = 0; index < slots.used; index += TIMER_WORDS) {
        uint64_t target = slots.words[index + TIMER_TARGET];
        if (target != 0 && shadow_is_candidate(target - 1)) visit(target - 1, context);
    }
}

void timers_reset_in_child(void) {
    lock_reset(&slots.growth_lock);
    for (size_t index = 0; index < slots.used; index++)
        if (slots.words[index] != 0) slots.words[index] = 0;
}
