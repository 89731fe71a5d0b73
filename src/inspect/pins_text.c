#include "inspect/pins.h"

#include <string.h>

#include "inspect/trace_report.h"

static void add_totals(struct text *line, struct pin_group group) {
    text_add_decimal(line, group.bytes);
    text_add(line, " bytes in ");
    text_add_count(line, group.blocks, "block");
    text_add(line, " pinned by ");
    text_add_count(line, group.pointers, "pointer");
}

static NOINLINE void report_origins(struct pin_group group) {
    struct group_origins origins = pins_origins(group);
    for (size_t i = 0; i < origins.count; i++) {
        if (origins_are_sampled()) {
            struct text line;
            report_begin(&line, "  ");
            text_add_decimal(&line, origins.commonest[i].blocks);
            text_add(&line, " of the ");
            text_add_count(&line, origins.recorded_blocks, "recorded block");
            text_add(&line, ":");
            report_send(&line);
        }
        trace_report_origin(origins.commonest[i].first->key.origin);
    }
    trace_report(origins_are_sampled() ? "one block that holds such a pointer was allocated at:"
                                       : "the block that holds the pointer was allocated at:",
                 origins.holder_allocated);
}

static NOINLINE void report_pointers(struct pin_group group) {
    struct pointer_location place = {0};
    struct text line;
    pointer_location_find(&place, group.first->location);
    report_begin(&line, "");
    add_totals(&line, group);
    text_add(&line, " in ");
    pointer_location_describe(&place, group.first->location, &line);
    report_send(&line);
    for (size_t i = 0; i < smaller(group.pointers, MOST_EXAMPLES); i++) {
        const struct pin *pin = &group.first[i];
        pointer_location_find(&place, pin->location);
        report_begin(&line, "  ");
        pointer_location_locate(&place, pin->location, &line);
        text_add(&line, " points to byte ");
        text_add_decimal(&line, pin->target - pin->block.start);
        text_add(&line, " of the ");
        text_add_decimal(&line, pin->block.bytes);
        text_add(&line, "-byte block at ");
        text_add_hex(&line, heap.base + pin->block.start);
        report_send(&line);
    }
    explicit_bzero(&place, sizeof place);
}

static NOINLINE void report_totals(const struct pin_summary *summary) {
    struct text line;
    report_begin(&line, "pins in process ");
    text_add_decimal(&line, subject_process_id());
    text_add(&line, ": ");
    add_totals(&line, summary->totals);
    if (summary->groups > MOST_GROUPS) {
        text_add(&line, "; showing the largest ");
        text_add_decimal(&line, MOST_GROUPS);
        text_add(&line, " of ");
        text_add_count(&line, summary->groups, "group");
    }
    if (!summary->complete) text_add(&line, "; the scan was incomplete, so there may be more");
    report_send(&line);
}

void pins_report(const struct pin_summary *summary) {
    report_totals(summary);
    for (size_t i = 0; i < smaller(summary->groups, MOST_GROUPS); i++) {
        report_pointers(summary->largest[i]);
        report_origins(summary->largest[i]);
    }
}
