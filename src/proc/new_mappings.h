/* Keeps a plain read away from the shared files that the program maps after a listing. One may be a
 * device or secret memory, at addresses that were listed as ordinary memory.
 * Nothing here takes a lock or changes errno. */
#pragma once

#include "base/compiler.h"

/* Around the call that maps one. The span is empty if the call failed. */
void new_mappings_begin_call(void);
void new_mappings_end_call(struct span mapped);

/* Before a listing. */
void new_mappings_forget(void);
/* If this returns true, no such mapping is in the span until the read ends. */
bool new_mappings_begin_read(struct span span);
void new_mappings_end_read(void);

void new_mappings_reset_in_child(void);
