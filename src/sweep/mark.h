/* Scans the work list, and marks the candidates that it finds pointers to. */
#pragma once

#include "proc/reader.h"
#include "proc/residency.h"

/* Returns false if a page with data in it could not be read.
 *
 * Pages that hold only candidates are left out unless a mark leads to them, but only if the list
 * holds every root of the sweep. Otherwise a later list could pin a block on a page that was left
 * out, and nothing would come back to read that page. */
bool mark_work(struct reader *reader, const struct residency *residency, unsigned workers,
               bool lists_every_root);
