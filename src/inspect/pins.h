/* The pin report: pointers to freed blocks, grouped by where they lie. */
#pragma once

#include "inspect/pointer_location.h"

struct pin {
    uintptr_t location; /* The pointer's own address. */
    heap_offset target;
    struct block_extent block;

    /* pins_summarise fills in the rest. */
    struct pin_key {
        uint64_t identity, kind;
        struct origin origin;
    } key;
    trace_id holder_allocated;

    unsigned votes; /* For the command's pins_confirm: how far `block` leads any other extent. */
};

struct pin_list {
    struct pin *pins;
    size_t count;
    bool complete; /* False if some memory could not be read, or there was no room. */
};

/* Pins whose pointers lie in one kind of place. If every block is recorded, they also share an
 * origin. */
struct pin_group {
    const struct pin *first;
    size_t pointers, blocks, bytes;
};

enum { MOST_GROUPS = 100, MOST_EXAMPLES = 3, MOST_ORIGINS = 3 };

struct pin_summary {
    struct pin_group totals;
    size_t groups;
    bool complete;
    struct pin_group largest[MOST_GROUPS + 1]; /* In order. The last is only room to work in. */
};

/* Reorders the list, which the summary then points into. */
void pins_summarise(struct pin_list list, struct pin_summary *summary);

struct group_origins {
    size_t count, recorded_blocks;
    struct pin_group commonest[MOST_ORIGINS + 1]; /* The pins of each origin. */
    trace_id holder_allocated;                    /* Of one block that holds such a pointer. */
};

struct group_origins pins_origins(struct pin_group group);

void pins_report(const struct pin_summary *summary);
