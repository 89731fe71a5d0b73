#include "registry/timers.h"

#include "registry/table.h"
#include "space/shadow.h"

/* A slot's words. Each holds one more than its value, so that zero is none. */
enum { TARGET, TIMER, SLOT_WORDS };

static struct table slots = {.store = STORE_TIMERS};

bool timers_record(uint32_t timer, uintptr_t value) {
    heap_offset target = heap_offset_in(value);
    if (target >= heap_size()) return true;
    _Atomic uint64_t *slot;
    for (size_t index = 0; (slot = table_reach(&slots, index)) != NULL; index += SLOT_WORDS) {
        if (slot[TARGET] != 0 ||
            !atomic_compare_exchange_strong(&slot[TARGET], &(uint64_t){0}, target + 1))
            continue;
        slot[TIMER] = (uint64_t)timer + 1;
        registry_mark_if_marking(value);
        return true;
    }
    return false;
}

_Atomic uint64_t *timers_find(uintptr_t timer) {
    _Atomic uint64_t *slot;
    for (size_t index = 0; (slot = table_find(&slots, index)) != NULL; index += SLOT_WORDS)
        if (slot[TIMER] != 0 && slot[TIMER] - 1 == timer) break;
    return slot;
}

void timers_release(_Atomic uint64_t *slot) {
    slot[TIMER] = 0;
    uint64_t target = atomic_exchange(&slot[TARGET], 0);
    if (target != 0) registry_mark_if_marking(heap.base + target - 1);
}

void timers_visit(registry_visitor *visit, void *context) {
    for (size_t index = 0; index < slots.used; index += SLOT_WORDS) {
        uint64_t target = slots.words[index + TARGET];
        if (target != 0 && shadow_is_candidate(target - 1)) visit(target - 1, context);
    }
}

void timers_reset_in_child(void) {
    lock_reset(&slots.growth_lock);
    for (size_t index = 0; index < slots.used; index++)
        if (slots.words[index] != 0) slots.words[index] = 0;
}
