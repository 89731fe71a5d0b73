/* Which descriptors are known to be the only one for their file, so that closing them ends their
 * registrations. That holds for a number that was seen unused since the last time that all
 * descriptors were copied, and that has not itself been copied or received since. */
#pragma once

#include "base/compiler.h"

/* Around a call that gives a new process copies of all descriptors. */
void copies_begin_spawn(void);
void copies_end_spawn(void);
/* From now on, no descriptor is known to be alone. */
void copies_stop_tracking(void);

/* Ask before the call that opens or closes a descriptor. */
typedef uint64_t spawn_count;
spawn_count copies_spawn_count(void);

void copies_note_opened(int descriptor, spawn_count before);
void copies_note_copied(int descriptor);
/* Before closing. Returns the count at which the descriptor was alone. */
spawn_count copies_note_closing(int descriptor);
/* After closing: whether that was the last descriptor of its file. */
bool copies_was_alone(spawn_count since);

/* How many numbers there may be, if they are so many that an audit would be felt. Otherwise zero.
 */
size_t copies_many_numbers(void);

void copies_reset_in_child(void);
