/* Finds the candidate that a pointer points into. Plain marking never asks; tracing and poisoning
 * do, since they deal with whole blocks. */
#pragma once

#include "config/options.h"
#include "space/block.h"

static inline bool candidates_are_indexed(void) {
    return options.freed == FREED_KEEP || options.dangling == DANGLING_POISON;
}

/* After each lock-in. The index holds until the release. */
void candidates_index(void);

/* For any byte of a candidate. */
struct block candidates_around(heap_offset offset);
