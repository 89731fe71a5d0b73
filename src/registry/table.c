#include "registry/table.h"

#include "os/thread.h"

#define WORDS_IN(bytes) ((bytes) / sizeof(uint64_t))

static bool grow(struct table *table) {
    _Atomic uint64_t *more = layout_extend_store(table->store, SWEEP_STORE_STEP);
    if (more == NULL) return false;
    if (table->words == NULL) table->words = more;
    table->room = more - table->words + WORDS_IN(SWEEP_STORE_STEP);
    return true;
}

_Atomic uint64_t *table_reach(struct table *table, size_t index) {
    if (index >= table->used && heap_size() != 0) {
        uint64_t mask = thread_block_signals();
        lock_acquire(&table->growth_lock);
        while (index >= table->room && grow(table)) continue;
        if (index < table->room && index >= table->used)
            table->used = align_up(index + 1, WORDS_IN(SMALLEST_PAGE_BYTES));
        lock_release(&table->growth_lock);
        thread_restore_signals(mask);
    }
    return table_find(table, index);
}
