/* The allocator underneath. Nothing else knows that it is jemalloc. It never reads or writes the
 * blocks on our behalf, and keeps its own state outside the heap.
 * All but the first two are called inside the gate. */
#pragma once

#include "space/layout.h"

/* The backend's code and globals. Empty if it is not loaded. */
struct span backend_module(void);
/* Returns NULL, or what is wrong. */
const char *backend_start(void);

/* The blocks in one of the backend's slabs; taking that many at once is cheapest. */
enum { MOST_SLAB_BLOCKS = 256 };
/* Takes about `wanted` open blocks, or a whole slab's. Returns how many; 0 if out of memory. */
size_t backend_take_small(unsigned size_class, size_t wanted, heap_offset blocks[MOST_SLAB_BLOCKS]);
void backend_return_small(unsigned size_class, const heap_offset *blocks, size_t count);

/* Large blocks start on a page, and come and go with their pages in any state. */
heap_offset backend_take_large(size_t size, size_t alignment, size_t *span);
/* Returns the new span, which is the old one if the block cannot grow where it is. */
size_t backend_grow_large(heap_offset block, size_t size);
void backend_return_large(heap_offset block, size_t span);
/* The part at the end of each span that the backend keeps unused. */
size_t backend_large_padding(void);

/* Seals the pages that hold no block: all of them, or those that have been unused for a while. */
enum backend_part { BACKEND_SMALL = 1, BACKEND_LARGE = 2, BACKEND_WHOLE = 3 };
void backend_purge(enum backend_part part);
void backend_decay(void);

/* The program's own mallctl. */
int backend_control(const char *name, void *old_value, size_t *old_size, void *value, size_t size);
