/* Chooses the blocks whose origins are recorded, at no cost to the fast path of malloc: a refill
 * stops short of the next chosen block, which therefore comes by the slow path.
 *
 * The chance is one in the period, and greater in proportion for a block of over 1 KiB. So memory
 * that is pinned in a few large blocks is sampled too. */
#pragma once

#include "space/layout.h"

/* How many blocks a refill may keep for later. */
size_t sampling_room(unsigned size_class);
/* For each block from the slow path, once its refill is done, if origins are on. */
bool sampling_chooses(heap_offset block);
