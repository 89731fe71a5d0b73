/* Released large blocks that share an extent, as some do if jemalloc's page is longer than the
 * kernel's. jemalloc would keep such a block's pages for as long as any neighbour lives. So it
 * waits here to be taken again, and otherwise loses its pages before it goes back. */
#pragma once

#include "space/layout.h"

/* False if it has no pages to lose, or is too long to wait here. */
bool spares_add(heap_offset block, size_t span);
/* NO_OFFSET if there is none of that span. */
heap_offset spares_take(size_t span);

/* Gives back all, or as many as have gone unused since the last time. */
enum spares_share { SPARES_UNUSED, SPARES_ALL };
void spares_give_back(enum spares_share share, void (*give)(heap_offset block, size_t span));
