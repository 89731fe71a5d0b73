/* The library uses part of each thread's stack: glibc puts our thread-local storage and jemalloc's
 * there, our calls go deeper than glibc's, and a stop adds a signal frame. A thread with a small
 * stack gets that much more, so that it has the room that it would have had without us. */
#pragma once

#include <pthread.h>

/* Returns `wanted`, or `roomier` filled in with a larger stack. `roomier` borrows what `wanted`
 * owns, so it is not to be destroyed. */
const pthread_attr_t *thread_stack_make_room(const pthread_attr_t *wanted, pthread_attr_t *roomier);
