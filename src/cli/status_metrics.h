/* Prometheus's text format, under its conventions: seconds, and counters that end in _total. */
#pragma once

#include "cli/status.h"

/* The row's metric, without our prefix and without _total. */
const char *metric_stem(const struct counter_row *row);
void metric_put_heading(const char *metric, const char *type, const char *help);

/* A sample is begun, given its labels, and ended. A label that is NULL is left out. */
struct sample {
    bool has_labels;
};
struct sample sample_begin(const char *metric);
void sample_add_label(struct sample *sample, const char *name, const char *value);
void sample_end(struct sample *sample, uint64_t value);
/* The same, but a time is written in seconds. */
void sample_end_counter(struct sample *sample, const struct counter_row *row, uint64_t value);
