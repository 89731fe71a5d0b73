/* Under freed=keep, marks the candidates that can be reached through other candidates.
 *
 * A mark is *open* until the contents of its block have been scanned. Open marks are the whole list
 * of work, so tracing needs no memory and can be broken off anywhere. All but trace_has_reached are
 * for the sweeping thread. */
#pragma once

#include "sweep/edges.h"

/* Makes every mark open. Before a marking, since a fork child may inherit one half done, and after
 * it, while the marks are still there. */
void trace_forget(void);

/* Scans blocks until no mark is open. It uses up the work list. Returns false if a page with data
 * in it could not be read. */
bool trace_open_marks(struct reader *reader, const struct residency *residency, unsigned workers);

/* Whether any block has been scanned since trace_forget. */
bool trace_has_begun(void);
/* Whether the candidate that holds this byte has. Not while tracing is under way. */
bool trace_has_reached(heap_offset offset);
