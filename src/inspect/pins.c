#include "inspect/pins.h"

#include <string.h>

#include "base/sort.h"

#define PLACE_KEY_BYTES offsetof(struct pin_key, origin)

static bool precedes(const void *one, const void *other) {
    const struct pin *left = one, *right = other;
    int order = memcmp(&left->key, &right->key, sizeof left->key);
    if (order != 0) return order < 0;
    if (left->block.start != right->block.start) return left->block.start < right->block.start;
    return left->location < right->location;
}

static bool lies_lower(const void *one, const void *other) {
    return ((const struct pin *)one)->location < ((const struct pin *)other)->location;
}

/* The group at the start of sorted pins, judged by that much of their keys. */
static struct pin_group first_group(const struct pin *pins, size_t count, size_t key_bytes) {
    struct pin_group group = {.first = pins};
    for (size_t i = 0; i < count && memcmp(&pins[i].key, &pins->key, key_bytes) == 0; i++) {
        group.pointers++;
        if (i > 0 && pins[i].block.start == pins[i - 1].block.start) continue;
        group.blocks++;
        group.bytes += pins[i].block.bytes;
    }
    return group;
}

static NOINLINE void assign_keys(struct pin_list list) {
    struct pointer_location place = {0};
    for (size_t i = 0; i < list.count; i++) {
        struct pin *pin = &list.pins[i];
        pointer_location_find(&place, pin->location);
        pin->key = (struct pin_key){pointer_location_identity(&place, pin->location), place.kind,
                                    origins_of(pin->block.start)};
        pin->holder_allocated = place.allocated;
    }
    explicit_bzero(&place, sizeof place);
}

/* Inserts by bytes, among the `count` that `largest` holds. It has room for one more. */
static void rank(struct pin_group group, struct pin_group *largest, size_t count) {
    for (; count > 0 && largest[count - 1].bytes < group.bytes; count--)
        largest[count] = largest[count - 1];
    largest[count] = group;
}

void pins_summarise(struct pin_list list, struct pin_summary *summary) {
    /* No key has been assigned yet, so this orders by block. */
    sort_items(list.pins, list.count, sizeof *list.pins, precedes);
    summary->totals = first_group(list.pins, list.count, 0);
    summary->complete = list.complete;
    sort_items(list.pins, list.count, sizeof *list.pins, lies_lower);
    assign_keys(list);
    sort_items(list.pins, list.count, sizeof *list.pins, precedes);
    size_t key_bytes = origins_are_sampled() ? PLACE_KEY_BYTES : sizeof(struct pin_key);
    summary->groups = 0;
    for (size_t done = 0; done < list.count; summary->groups++) {
        struct pin_group group = first_group(list.pins + done, list.count - done, key_bytes);
        rank(group, summary->largest, smaller(summary->groups, MOST_GROUPS));
        done += group.pointers;
    }
}

static trace_id any_holder(struct pin_group group) {
    for (size_t i = 0; i < group.pointers; i++)
        if (group.first[i].holder_allocated != NO_TRACE) return group.first[i].holder_allocated;
    return NO_TRACE;
}

struct group_origins pins_origins(struct pin_group group) {
    struct group_origins origins = {.holder_allocated = any_holder(group)};
    for (size_t done = 0; done < group.pointers;) {
        struct pin_group share =
            first_group(group.first + done, group.pointers - done, sizeof(struct pin_key));
        done += share.pointers;
        if (share.first->key.origin.allocated == NO_TRACE) continue;
        rank(share, origins.commonest, origins.count);
        origins.count = smaller(origins.count + 1, MOST_ORIGINS);
        origins.recorded_blocks += share.blocks;
    }
    return origins;
}
