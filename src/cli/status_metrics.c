#include "cli/status_metrics.h"

#include <inttypes.h>

#include "cli/command.h"
#include "os/syscall.h"

static bool is_time(const struct counter_row *row) {
    return without_ending(row->name, "_ns") != row->name;
}

const char *metric_stem(const struct counter_row *row) {
    return format("%s%s", without_ending(without_ending(row->name, "_ns"), "_total"),
                  is_time(row) ? "_seconds" : "");
}

void metric_put_heading(const char *metric, const char *type, const char *help) {
    printf("# HELP minesweeper_%s %s\n# TYPE minesweeper_%s %s\n", metric, help, metric, type);
}

struct sample sample_begin(const char *metric) {
    printf("minesweeper_%s", metric);
    return (struct sample){.has_labels = false};
}

void sample_add_label(struct sample *sample, const char *name, const char *value) {
    if (value == NULL) return;
    printf("%c%s=", sample->has_labels ? ',' : '{', name);
    put_quoted(value, "\\\\x%02x");
    sample->has_labels = true;
}

void sample_end(struct sample *sample, uint64_t value) {
    printf("%s %" PRIu64 "\n", sample->has_labels ? "}" : "", value);
}

void sample_end_counter(struct sample *sample, const struct counter_row *row, uint64_t value) {
    if (is_time(row))
        printf("%s %" PRIu64 ".%09" PRIu64 "\n", sample->has_labels ? "}" : "", value / NS_PER_S,
               value % NS_PER_S);
    else
        sample_end(sample, value);
}
