/* Releases a slab's blocks a word at a time. */
#pragma once

#include "space/layout.h"

struct release_tally {
    size_t released_bytes, pinned_bytes;
};

/* Makes the slab's unmarked candidates ready. The slab has at least one candidate. */
void release_slab(unsigned seat, heap_offset start, struct release_tally *tally);
