/* Prometheus's text format, under its conventions: seconds, and totals that end in _total. */
#include "cli/status.h"

#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "os/syscall.h"

static const char *without_ending(const char *name, const char *ending) {
    size_t length = strlen(name), stem = length - smaller(length, strlen(ending));
    return strcmp(name + stem, ending) == 0 ? format("%.*s", (int)stem, name) : name;
}

static bool is_time(const struct counter_row *row) {
    return without_ending(row->name, "_ns") != row->name;
}

static const char *metric_name(const struct counter_row *row) {
    const char *stem = without_ending(without_ending(row->name, "_ns"), "_total");
    return format("%s%s%s", stem, is_time(row) ? "_seconds" : "",
                  row->kind == COUNTER_TOTAL ? "_total" : "");
}

static void put_heading(const char *metric, const char *type, const char *help) {
    printf("# HELP minesweeper_%s %s\n# TYPE minesweeper_%s %s\n", metric, help, metric, type);
}

/* Prints the metric and the process's labels, without the closing brace. */
static void begin_sample(const char *metric, const struct process *process) {
    printf("minesweeper_%s{pid=\"%d\",name=", metric, process->id);
    put_quoted(process->name, "\\\\x%02x");
}

static void put_samples(const char *metric, const struct counter_row *row,
                        const struct process *process) {
    uint64_t value = counter_value(&process->counters, row);
    if (row->value_names == NULL) {
        begin_sample(metric, process);
        is_time(row) ? printf("} %" PRIu64 ".%09" PRIu64 "\n", value / NS_PER_S, value % NS_PER_S)
                     : printf("} %" PRIu64 "\n", value);
        return;
    }
    for (size_t i = 0; row->value_names[i] != NULL; i++) {
        begin_sample(metric, process);
        printf(",state=\"%s\"} %d\n", row->value_names[i],
               row->kind == COUNTER_STATE ? value == i : (value >> i & 1) != 0);
    }
}

void status_as_prometheus(const struct process *processes, size_t count) {
    put_heading("protected", "gauge", "Whether MineSweeper protects the process.");
    for (size_t i = 0; i < count; i++) {
        begin_sample("protected", &processes[i]);
        printf("} %d\n", process_is_protected(&processes[i]));
    }
    for (const struct counter_row *row = counter_table; row < counter_table + counter_table_rows;
         row++) {
        const char *metric = metric_name(row);
        put_heading(metric, row->kind == COUNTER_TOTAL ? "counter" : "gauge",
                    format("The field %s of minesweeper.h.", row->name));
        for (size_t i = 0; i < count; i++)
            if (process_is_protected(&processes[i])) put_samples(metric, row, &processes[i]);
    }
}
