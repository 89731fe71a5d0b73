/* Relacy, as C sees it. Relacy chooses the schedule and the store that each load reads, and keeps
 * track of what happens before what. The values themselves are hooks.c's business. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_THREADS = 3, STORES_REMEMBERED = 3 };

/* Runs every execution of two or three threads that has at most this many preemptions. Returns
 * NULL, or what went wrong if one could not finish. */
const char *search_run(unsigned threads, unsigned preemptions, uint64_t *executions);
/* What it calls for each execution. */
void execution_begin(void);
void execution_run_thread(unsigned thread);
void execution_end(void);

/* Each of these three may run other threads before it returns. */
void search_offer_switch(void);
void search_sleep(void);
void search_fence(int order);
/* The running thread will not read again an old value that it has read already. */
void search_expire_old_values(void);
/* Orders no memory. */
void search_wake(unsigned thread);

/* Orders are the compiler's __ATOMIC constants. Each call returns which of the remembered stores it
 * has read or replaced. A new location has one store, which every thread can see. */
struct atomic_location;
struct atomic_location *search_new_atomic(unsigned *store);
unsigned search_load(struct atomic_location *location, int order);
unsigned search_store(struct atomic_location *location, int order);
unsigned search_update(struct atomic_location *location, int order);
void search_failed_update(struct atomic_location *location, int order);
void search_delete_atomic(struct atomic_location *location);

struct plain_location;
struct plain_location *search_new_plain(void);
bool search_is_race(struct plain_location *location, bool writes);
void search_delete_plain(struct plain_location *location);
