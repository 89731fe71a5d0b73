#include "telemetry/counters.h"

#include "telemetry/message.h"

struct minesweeper_counters counters;

static const char *const protections[] = {"off", "active", "withholding", NULL};
static const char *const modes[] = {"fully-concurrent", "mostly-concurrent", NULL};
static const char *const trackers[] = {"none", "userfaultfd", "soft-dirty", "full-scan", NULL};
static const char *const fallbacks[] = {
    "no-threads",     "no-proc-maps", "no-pagemap", "no-process-vm-readv",
    "unseen-seccomp", "no-fdinfo",    NULL};

#define FIELD(name) #name, offsetof(struct minesweeper_counters, name)

const struct counter_row counter_table[] = {
    {FIELD(protection), COUNTER_STATE, protections},
    {FIELD(mode), COUNTER_STATE, modes},
    {FIELD(tracker), COUNTER_STATE, trackers},
    {FIELD(fallbacks), COUNTER_FLAGS, fallbacks},
    {FIELD(sweeps), COUNTER_TOTAL, NULL},
    {FIELD(incomplete_sweeps), COUNTER_TOTAL, NULL},
    {FIELD(sweep_total_ns), COUNTER_TOTAL, NULL},
    {FIELD(scanned_bytes), COUNTER_TOTAL, NULL},
    {FIELD(released_bytes), COUNTER_TOTAL, NULL},
    {FIELD(heap_bytes), COUNTER_LEVEL, NULL},
    {FIELD(quarantined_bytes), COUNTER_LEVEL, NULL},
    {FIELD(pinned_bytes), COUNTER_LEVEL, NULL},
    {FIELD(pauses), COUNTER_TOTAL, NULL},
    {FIELD(pause_total_ns), COUNTER_TOTAL, NULL},
    {FIELD(bad_frees), COUNTER_TOTAL, NULL},
    {FIELD(stops), COUNTER_TOTAL, NULL},
    {FIELD(failed_stops), COUNTER_TOTAL, NULL},
    {FIELD(stop_total_ns), COUNTER_TOTAL, NULL},
    {FIELD(stop_max_ns), COUNTER_PEAK, NULL},
    {FIELD(stop_p99_ns), COUNTER_PEAK, NULL},
    {FIELD(writes_after_free), COUNTER_TOTAL, NULL},
    {FIELD(skipped_bytes), COUNTER_LEVEL, NULL},
    {FIELD(poisoned_pointers), COUNTER_TOTAL, NULL},
    {FIELD(poisoned_blocks), COUNTER_TOTAL, NULL},
};

const size_t counter_table_rows = COUNT_OF(counter_table);
_Static_assert(COUNT_OF(counter_table) * sizeof(uint64_t) == sizeof counters,
               "one row for each counter");

uint64_t counter_value(const struct minesweeper_counters *values, const struct counter_row *row) {
    return __atomic_load_n((const uint64_t *)((const char *)values + row->offset),
                           __ATOMIC_RELAXED);
}

void counters_read(struct minesweeper_counters *copy) {
    for (const struct counter_row *row = counter_table; row < counter_table + counter_table_rows;
         row++)
        *(uint64_t *)((char *)copy + row->offset) = counter_value(&counters, row);
}

static void describe_names(const struct counter_row *row, uint64_t value, struct text *line) {
    const char *separator = "";
    for (size_t i = 0; row->value_names[i] != NULL; i++) {
        if (row->kind == COUNTER_STATE ? value != i : !(value >> i & 1)) continue;
        text_add(line, separator);
        text_add(line, row->value_names[i]);
        separator = ",";
    }
    if (*separator == '\0') text_add(line, "none");
}

void counters_report(void) {
    struct text line;
    message_begin(&line, "stats");
    for (const struct counter_row *row = counter_table; row < counter_table + counter_table_rows;
         row++) {
        text_add(&line, " ");
        text_add(&line, row->name);
        text_add(&line, "=");
        if (row->value_names != NULL)
            describe_names(row, counter_value(&counters, row), &line);
        else
            text_add_decimal(&line, counter_value(&counters, row));
    }
    message_send(&line);
}
