/* The public counters. Any thread updates them, with relaxed atomics, and never on a fast path.
 * So a reader may see the updates of two counters in either order. */
#pragma once

#include "base/compiler.h"
#include "minesweeper.h"

extern HIDDEN struct minesweeper_counters counters;

#define counter_get(field) __atomic_load_n(&counters.field, __ATOMIC_RELAXED)
#define counter_set(field, value) __atomic_store_n(&counters.field, value, __ATOMIC_RELAXED)
#define counter_add(field, amount) __atomic_add_fetch(&counters.field, amount, __ATOMIC_RELAXED)
#define counter_subtract(field, amount)                                                            \
    __atomic_sub_fetch(&counters.field, amount, __ATOMIC_RELAXED)

void counters_read(struct minesweeper_counters *copy);

/* A peak is a maximum or a percentile: unlike a level, it cannot be summed over processes. */
enum counter_kind { COUNTER_TOTAL, COUNTER_LEVEL, COUNTER_PEAK, COUNTER_STATE, COUNTER_FLAGS };

struct counter_row {
    const char *name;
    size_t offset;
    enum counter_kind kind;
    const char *const *value_names; /* For states, by value; for flags, by bit. Ends in NULL. */
};

extern const struct counter_row counter_table[];
extern const size_t counter_table_rows;

uint64_t counter_value(const struct minesweeper_counters *values, const struct counter_row *row);
/* Logs one line of name=value pairs. */
void counters_report(void);
