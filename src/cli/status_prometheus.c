/* Metrics for each process. */
#include "cli/command.h"
#include "cli/status_metrics.h"

static struct sample begin_for(const char *metric, const struct process *process) {
    struct sample sample = sample_begin(metric);
    sample_add_label(&sample, "pid", format("%d", process->id));
    sample_add_label(&sample, "name", process->name);
    sample_add_label(&sample, "unit", process->place.unit);
    sample_add_label(&sample, "container", process->place.container);
    if (process_is_protected(process)) sample_add_label(&sample, "version", process->version);
    return sample;
}

static void put_truth(const char *metric, const struct process *process, bool truth) {
    struct sample sample = begin_for(metric, process);
    sample_end(&sample, truth);
}

static void put_samples(const char *metric, const struct counter_row *row,
                        const struct process *process) {
    uint64_t value = counter_value(&process->counters, row);
    if (row->value_names == NULL) {
        struct sample sample = begin_for(metric, process);
        sample_end_counter(&sample, row, value);
        return;
    }
    for (size_t i = 0; row->value_names[i] != NULL; i++) {
        struct sample sample = begin_for(metric, process);
        sample_add_label(&sample, "state", row->value_names[i]);
        sample_end(&sample, state_applies(row, value, i));
    }
}

void status_as_prometheus(const struct process *processes, size_t count) {
    const struct process *end = processes + count;
    metric_put_heading("protected", "gauge", "Whether MineSweeper protects the process.");
    for (const struct process *process = processes; process < end; process++)
        put_truth("protected", process, process_is_protected(process));
    metric_put_heading("library_replaced", "gauge",
                       "Whether the library was replaced after the process loaded it.");
    for (const struct process *process = processes; process < end; process++)
        if (process_is_protected(process))
            put_truth("library_replaced", process, process->library_replaced);
    for (const struct counter_row *row = counter_table; row < counter_table + counter_table_rows;
         row++) {
        bool is_total = row->kind == COUNTER_TOTAL;
        const char *metric = format("%s%s", metric_stem(row), is_total ? "_total" : "");
        metric_put_heading(metric, is_total ? "counter" : "gauge",
                           format("The field %s of minesweeper.h.", row->name));
        for (const struct process *process = processes; process < end; process++)
            if (process_is_protected(process)) put_samples(metric, row, process);
    }
}
