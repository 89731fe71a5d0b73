/* An array of words that grows in a store of its own. Reading and writing it takes no lock, so
 * signal handlers can, and a stopped thread keeps no sweep waiting. */
#pragma once

#include "os/lock.h"
#include "space/layout.h"

struct table {
    enum store store;
    struct lock growth_lock;
    _Atomic uint64_t *words;
    size_t room;         /* Under the lock. */
    _Atomic size_t used; /* No later word has been asked for. Whole pages. Publishes `words`. */
};

/* NULL if the word has never been asked for, and so is zero. */
static inline _Atomic uint64_t *table_find(const struct table *table, size_t index) {
    return index < table->used ? &table->words[index] : NULL;
}

/* NULL if there is no memory for it. */
_Atomic uint64_t *table_reach(struct table *table, size_t index);
