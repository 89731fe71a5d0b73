/* Metrics for each unit or container, whose series outlive a process and an upgrade. All are
 * gauges: a sum of totals falls when a process exits, which rate() would take for a reset. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/status_metrics.h"

/* The processes of one unit and container. The protected ones come first, ordered by version. */
struct group {
    const struct process *start, *protected_end, *end;
};

static int compare_names(const char *one, const char *other) {
    return strcmp(one != NULL ? one : "", other != NULL ? other : "");
}

static int compare_places(const struct process *one, const struct process *other) {
    int order = compare_names(one->place.unit, other->place.unit);
    return order != 0 ? order : compare_names(one->place.container, other->place.container);
}

static int compare_processes(const void *first, const void *second) {
    const struct process *one = first, *other = second;
    int order = compare_places(one, other);
    if (order == 0) order = process_is_protected(other) - process_is_protected(one);
    return order != 0 ? order : compare_names(one->version, other->version);
}

/* Moves on to the group after this one. Returns false if there is none. */
static bool next_group(struct group *group, const struct process *list_end) {
    group->start = group->protected_end = group->end;
    for (; group->end < list_end && compare_places(group->start, group->end) == 0; group->end++)
        group->protected_end += process_is_protected(group->end);
    return group->start < list_end;
}

static struct sample begin_for(const char *metric, struct group group) {
    struct sample sample = sample_begin(metric);
    sample_add_label(&sample, "unit", group.start->place.unit);
    sample_add_label(&sample, "container", group.start->place.container);
    return sample;
}

static void put_count(const char *metric, struct group group, const char *label, const char *value,
                      size_t count) {
    struct sample sample = begin_for(metric, group);
    sample_add_label(&sample, label, value);
    sample_end(&sample, count);
}

struct family {
    const char *metric, *help;
    void (*put)(const struct family *family, struct group group);
    bool covers_unprotected;
    const struct counter_row *row;
};

static void put_processes(const struct family *family, struct group group) {
    put_count(family->metric, group, "state", "protected", group.protected_end - group.start);
    for (const char *const *reason = process_reasons; *reason != NULL; reason++) {
        size_t count = 0;
        for (const struct process *each = group.protected_end; each < group.end; each++)
            count += strcmp(each->reason, *reason) == 0;
        put_count(family->metric, group, "state", *reason, count);
    }
}

static void put_versions(const struct family *family, struct group group) {
    for (const struct process *first = group.start, *next; first < group.protected_end;
         first = next) {
        for (next = first; next < group.protected_end; next++)
            if (strcmp(next->version, first->version) != 0) break;
        put_count(family->metric, group, "version", first->version, next - first);
    }
}

static void put_replaced(const struct family *family, struct group group) {
    size_t count = 0;
    for (const struct process *each = group.start; each < group.protected_end; each++)
        count += each->library_replaced;
    put_count(family->metric, group, NULL, NULL, count);
}

static void put_states(const struct family *family, struct group group) {
    const struct counter_row *row = family->row;
    for (size_t state = 0; row->value_names[state] != NULL; state++) {
        size_t count = 0;
        for (const struct process *each = group.start; each < group.protected_end; each++)
            count += state_applies(row, counter_value(&each->counters, row), state);
        put_count(family->metric, group, "state", row->value_names[state], count);
    }
}

static void put_amount(const struct family *family, struct group group) {
    uint64_t amount = 0;
    for (const struct process *each = group.start; each < group.protected_end; each++) {
        uint64_t value = counter_value(&each->counters, family->row);
        if (family->row->kind == COUNTER_PEAK)
            amount = larger(amount, value);
        else if (__builtin_add_overflow(amount, value, &amount))
            amount = UINT64_MAX;
    }
    struct sample sample = begin_for(family->metric, group);
    sample_end_counter(&sample, family->row, amount);
}

static struct family family_of(const struct counter_row *row) {
    bool has_states = row->value_names != NULL;
    const char *help = has_states                  ? "Protected processes, by"
                       : row->kind == COUNTER_PEAK ? "The greatest among living processes of"
                                                   : "The sum over living processes of";
    return (struct family){format("unit_%s", metric_stem(row)),
                           format("%s the field %s of minesweeper.h.", help, row->name),
                           has_states ? put_states : put_amount, .row = row};
}

static void put_family(struct family family, const struct process *processes, size_t count) {
    metric_put_heading(family.metric, "gauge", family.help);
    for (struct group group = {.end = processes}; next_group(&group, processes + count);)
        if (family.covers_unprotected || group.protected_end > group.start)
            family.put(&family, group);
}

void status_as_prometheus_by_unit(struct process *processes, size_t count) {
    static const struct family families[] = {
        {"unit_processes", "Processes that are protected, or by why they are not.", put_processes,
         .covers_unprotected = true},
        {"unit_version", "Protected processes, by the release of their library.",
         .put = put_versions},
        {"unit_library_replaced", "Protected processes whose library has since been replaced.",
         .put = put_replaced},
    };
    qsort(processes, count, sizeof *processes, compare_processes);
    for (size_t i = 0; i < COUNT_OF(families); i++) put_family(families[i], processes, count);
    for (size_t i = 0; i < counter_table_rows; i++)
        put_family(family_of(&counter_table[i]), processes, count);
}
