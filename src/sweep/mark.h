/* Scans the work list, and marks the candidates that it finds pointers to. */
#pragma once

#include "proc/reader.h"
#include "proc/residency.h"

/* Returns false if a page with data in it could not be read. Only a sweep's only round may
 * leave out freed pages: a later one could find them pinned, and would not come back to them. */
bool mark_work(struct reader *reader, const struct residency *residency, unsigned workers,
               bool is_only_round);
