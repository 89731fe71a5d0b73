#include "diagnose/pin_report.h"

#include <string.h>

#include "arch/cpu.h"
#include "base/sort.h"
#include "diagnose/pin_scan.h"
#include "diagnose/pointer_location.h"
#include "diagnose/trace_report.h"
#include "os/syscall.h"
#include "sweep/sweeper.h"
#include "telemetry/message.h"

enum { MOST_GROUPS = 100, MOST_EXAMPLES = 3 };

/* Pins whose pointers lie in the same kind of place, and whose blocks have one origin. */
struct group {
    const struct pin *first;
    size_t pointers, blocks, bytes;
};

static bool precedes(const void *one, const void *other) {
    const struct pin *left = one, *right = other;
    int order = memcmp(left->group, right->group, sizeof left->group);
    if (order != 0) return order < 0;
    if (left->block.start != right->block.start) return left->block.start < right->block.start;
    return left->location < right->location;
}

static bool lies_lower(const void *one, const void *other) {
    return ((const struct pin *)one)->location < ((const struct pin *)other)->location;
}

/* The group at the start of sorted pins. */
static struct group first_group(const struct pin *pins, const struct pin *end) {
    struct group group = {.first = pins};
    for (const struct pin *pin = pins;
         pin < end && memcmp(pin->group, pins->group, sizeof pin->group) == 0; pin++) {
        group.pointers++;
        if (pin > pins && pin->block.start == pin[-1].block.start) continue;
        group.blocks++;
        group.bytes += pin->block.bytes;
    }
    return group;
}

static NOINLINE void assign_groups(struct pin_list list) {
    struct pointer_location place = {0};
    for (struct pin *pin = list.pins; pin < list.pins + list.count; pin++) {
        struct origin origin = origins_of(pin->block.start);
        pointer_location_find(&place, pin->location);
        pin->group[0] = place.kind;
        pin->group[1] = pointer_location_identity(&place, pin->location);
        pin->group[2] = (uint64_t)origin.allocated << 32 | origin.freed;
    }
    explicit_bzero(&place, sizeof place);
}

static void add_count(struct text *line, size_t count, const char *noun) {
    text_add_decimal(line, count);
    text_add(line, noun);
    if (count != 1) text_add(line, "s");
}

static void add_totals(struct text *line, struct group group) {
    text_add_decimal(line, group.bytes);
    text_add(line, " bytes in ");
    add_count(line, group.blocks, " block");
    text_add(line, " pinned by ");
    add_count(line, group.pointers, " pointer");
}

static NOINLINE void report_group(struct group group) {
    struct pointer_location place = {0};
    struct text line;
    pointer_location_find(&place, group.first->location);
    message_begin(&line, "");
    add_totals(&line, group);
    text_add(&line, " in ");
    pointer_location_describe(&place, group.first->location, &line);
    message_send(&line);
    for (size_t i = 0; i < smaller(group.pointers, MOST_EXAMPLES); i++) {
        const struct pin *pin = &group.first[i];
        pointer_location_find(&place, pin->location);
        message_begin(&line, "  ");
        pointer_location_locate(&place, pin->location, &line);
        text_add(&line, " points to byte ");
        text_add_decimal(&line, pin->target - pin->block.start);
        text_add(&line, " of the ");
        text_add_decimal(&line, pin->block.bytes);
        text_add(&line, "-byte block at ");
        text_add_hex(&line, heap.base + pin->block.start);
        message_send(&line);
    }
    trace_report_origin(origins_of(group.first->block.start));
    trace_report("the block that holds the pointer was allocated at:", place.allocated);
    explicit_bzero(&place, sizeof place);
}

/* Keeps the groups that pin most bytes, in order. Returns how many groups there are in all. */
static size_t rank_groups(struct pin_list list, struct group largest[MOST_GROUPS + 1]) {
    size_t count = 0;
    for (const struct pin *next = list.pins, *end = next + list.count; next < end; count++) {
        struct group group = first_group(next, end);
        size_t rank = smaller(count, MOST_GROUPS);
        for (; rank > 0 && largest[rank - 1].bytes < group.bytes; rank--)
            largest[rank] = largest[rank - 1];
        largest[rank] = group;
        next += group.pointers;
    }
    return count;
}

static NOINLINE void report_totals(struct group totals, size_t groups, bool complete) {
    struct text line;
    message_begin(&line, "pins in process ");
    text_add_decimal(&line, os_process_id());
    text_add(&line, ": ");
    add_totals(&line, totals);
    if (groups > MOST_GROUPS) {
        text_add(&line, "; showing the largest ");
        text_add_decimal(&line, MOST_GROUPS);
        text_add(&line, " of ");
        add_count(&line, groups, " group");
    }
    if (!complete) text_add(&line, "; the scan was incomplete, so there may be more");
    message_send(&line);
}

static long report(struct pin_list list) {
    static struct group largest[MOST_GROUPS + 1];
    /* No group has been assigned yet, so the first group is every pin. */
    sort_items(list.pins, list.count, sizeof *list.pins, precedes);
    struct group totals = first_group(list.pins, list.pins + list.count);
    sort_items(list.pins, list.count, sizeof *list.pins, lies_lower);
    assign_groups(list);
    sort_items(list.pins, list.count, sizeof *list.pins, precedes);
    size_t groups = rank_groups(list, largest);
    report_totals(totals, groups, list.complete);
    for (size_t i = 0; i < smaller(groups, MOST_GROUPS); i++) report_group(largest[i]);
    return (long)totals.blocks;
}

long pin_report(void) {
    /* The process that is reporting: a fork child does not inherit a claim. */
    static _Atomic int reporter;
    int self = os_process_id();
    /* The sweeper is reentered if a signal handler that interrupted it has called exit. */
    if (sweeper_reentered() || atomic_exchange(&reporter, self) == self) return -1;
    sweeper_flush_and_sweep();
    enum suspension suspension = sweeper_suspend();
    long blocks = -1;
    if (suspension != NOT_SUSPENDED) {
        struct pin_list list = pin_scan();
        /* Before naming anything: a thread that holds the loader's lock may wait for a sweep. */
        sweeper_resume(suspension);
        blocks = report(list);
        pin_scan_discard();
        cpu_scrub_stack();
    }
    reporter = 0;
    return blocks;
}
