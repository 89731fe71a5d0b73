/* Scans the work list, and marks the candidates that it finds pointers to. */
#pragma once

#include "proc/reader.h"
#include "sweep/roots.h"

/* Returns false if a page with data in it could not be read.
 *
 * Pages that hold only candidates are left out unless a mark leads to them, but only if the list
 * holds every root of the sweep. Otherwise a later list could pin a block on a page that was left
 * out, and nothing would come back to read that page. Under freed=keep, tracing does. */
bool mark_work(struct reader *reader, struct roots *roots, unsigned workers, bool lists_every_root);

/* The same for the roots in one range. It may interrupt a listing or a scan of the work list. */
bool mark_range(struct reader *reader, struct roots *roots, struct span range);
