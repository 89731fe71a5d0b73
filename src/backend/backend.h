/* The allocator underneath. Nothing else knows that it is jemalloc. It never reads or writes the
 * blocks on our behalf, and keeps its own state outside the heap.
 * All but the first four are called inside the gate. */
#pragma once

#include "space/layout.h"

/* The backend's code and globals. Empty if they are not in a module of their own. */
struct span backend_module(void);
/* Returns NULL, or what is wrong. */
const char *backend_start(void);
/* In place of that, when we leave the program unprotected but have loaded the backend into it. */
void backend_stand_by(void);
/* Call after each successful mmap, with an address in the code that asked for it. */
void backend_after_mapping(const void *caller, uintptr_t mapping, size_t length);

/* Call early in the life of a thread that will use the backend. One that first does so after its
 * destructors have run leaves the backend with a pointer into its dead stack. */
void backend_meet_thread(void);

/* Whatever is taken is NO_OFFSET if out of memory. */

/* A slab is open, and starts a frame. It is as much of the frame as the backend can give. */
size_t backend_slab_bytes(void);
heap_offset backend_take_slab(void);
void backend_return_slab(heap_offset slab);

/* Taking or returning many small blocks is quicker in a run. */
struct backend_run {
    struct lock *lock;
    int flags;
};
#define NO_RUN ((struct backend_run){0})
struct backend_run backend_begin_run(void);
void backend_end_run(struct backend_run run);
/* Runs leave addresses behind, which would pin their blocks. This erases them. */
void backend_forget_blocks(void);

/* The size of the small block that a request gets. */
size_t backend_small_size(size_t request);
/* For such a size. The block is open, shares its pages only with blocks of its size, and is aligned
 * to every power of two that divides the size, up to a page. */
heap_offset backend_take_small(size_t size, struct backend_run run);
void backend_return_small(heap_offset block, size_t size, struct backend_run run);

/* Large blocks start on a page, and come and go with their pages in any state. */
heap_offset backend_take_large(size_t size, size_t alignment, size_t *span);
/* Returns the new span, which is the old one if the block cannot grow where it is. */
size_t backend_grow_large(heap_offset block, size_t size);
void backend_return_large(heap_offset block, size_t span);
/* The part at the end of such a span that the backend keeps unused. */
size_t backend_large_padding(size_t span);

/* Seals the pages that hold no block: all of them, or those that have been unused for a while. */
enum backend_part { BACKEND_SMALL = 1, BACKEND_LARGE = 2, BACKEND_WHOLE = 3 };
void backend_purge(enum backend_part part);
void backend_decay(void);
