/* Stops and resumes every thread of the program. In between, the caller may take no lock that a
 * program thread can hold. */
#pragma once

#include "stop/thread_place.h"

/* The threads that a stop leaves running. */
struct exempt_threads {
    bool (*include)(int thread_id);
    size_t (*count)(void);
    bool (*any_is_starting)(void); /* Then the other two may not know of it yet. */
};

/* At start-up: sets aside the table of threads, so that a stop needs no new memory. */
bool world_start(void);

/* On failure the threads that did stop are running again. */
bool world_stop(struct exempt_threads exempt);
void world_resume(void);

typedef void place_visitor(const struct thread_place *place, void *context);
/* During a stop under dangling=poison, or with no other thread: visits each of the program's. */
void world_visit_places(place_visitor *visit, void *context);

/* Whether this is the program's only thread, so that there is nothing to stop. */
bool world_is_only_this_thread(void);

void world_reset_in_child(void);
