/* Under freed=keep, blocks are zeroed as they leave the quarantine. So a new owner never sees old
 * contents, and the pointers in a ready block pin nothing. */
#pragma once

#include "space/layout.h"

/* For one block, or a run of them. `reader` is as for pages_claim. Returns false if the program has
 * made one of their pages read-only, for the sake of a neighbour. Call inside the gate. */
bool wipe_blocks(unsigned reader, heap_offset start, size_t length);
