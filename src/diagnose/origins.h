/* origins=1: where each block was allocated and freed. A record lasts until its address is issued
 * again. Threads then keep no cache and no buffer, so that every call takes a slow path. */
#pragma once

#include "diagnose/traces.h"
#include "space/layout.h"

struct origin {
    trace_id allocated, freed;
};

/* For the thread that owns the block, in the call that the program made. */
void origins_note_allocation(heap_offset block);
void origins_note_free(heap_offset block);

/* NO_TRACE for what is not known. Any offset may be asked about. */
struct origin origins_of(heap_offset block);
