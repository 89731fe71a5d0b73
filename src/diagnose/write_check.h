/* write_after_free: a quarantined block was zeroed, so any other byte in it was written since.
 * Our threads have none of the program's descriptors, so findings wait here for one of its own. */
#pragma once

#include "diagnose/origins.h"
#include "diagnose/survey.h"

struct late_write {
    struct block_extent block;
    size_t first_byte;
    struct origin origin;
};

/* Both with the cycle's lock held. The first is for a sweep, between marking and release. */
void write_check_unmarked(void);
void write_check_all(void);

/* Returns false if no finding is waiting. */
bool write_check_take(struct late_write *finding);
