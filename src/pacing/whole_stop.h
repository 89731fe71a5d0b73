/* How long a stop would take if it scanned everything. For the thread that holds the cycle's lock.
 */
#pragma once

#include "base/compiler.h"

/* After a whole round of marking, with the time that it would have taken during a stop. */
void whole_stop_note_round(uint64_t stop_ns);
bool whole_stop_is_short(void);
