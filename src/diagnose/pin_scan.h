/* Scans the roots as a sweep does, but lists the pointers to candidates instead of marking.
 * The results are in a store of ours, and last until the next scan. One caller at a time. */
#pragma once

#include "diagnose/survey.h"

struct pin {
    uintptr_t location; /* The pointer's own address. */
    heap_offset target;
    struct block_extent block;
    uint64_t group[3]; /* For the caller to sort by. */
};

struct pin_list {
    struct pin *pins;
    size_t count;
    bool complete; /* False if some memory could not be read, or there was no room. */
};

/* Finds the pointers to the candidates. Call with the cycle's lock held. */
struct pin_list pin_scan(void);
/* Gives back the memory of the results. */
void pin_scan_discard(void);
