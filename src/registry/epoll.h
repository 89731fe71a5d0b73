/* A record for each descriptor number: the data that it was last registered with, and through which
 * poller. A poller is a descriptor of an epoll instance. Data that must make room becomes loose. */
#pragma once

#include <limits.h>

#include "registry/registry.h"

/* After the kernel has accepted the data. */
void epoll_record(int poller, int descriptor, uint64_t data);

/* Around a call that replaces or deletes a registration. The record goes before the call, so that
 * it cannot take with it one that another thread adds just after. Meanwhile `data`, which must be
 * on the stack, keeps the pointer. */
enum { ANY_POLLER = INT_MIN };
void epoll_begin_removal(int poller, int descriptor, volatile uintptr_t *data);
void epoll_end_removal(volatile uintptr_t *data, bool succeeded);

bool epoll_is_in_use(void);
void epoll_note_poller(int poller);
/* The number is passing to another file, which is what a later removal will be about. */
void epoll_note_reused(int number);
void epoll_note_duplicate(int original, int copy);
/* It was in a message. A poller may come back under any number. */
void epoll_note_passed(int descriptor);
/* From now on, not every poller can be found by its number. */
void epoll_lose_track(void);
/* On both sides: from now on, another process can change our instances. */
void epoll_note_fork(void);
void epoll_reset_in_child(void);

/* The rest is for the audit. */

void epoll_visit(registry_visitor *visit, void *context);
/* Drops the records that point to a granule of a candidate that is not marked. */
void epoll_forget_unmarked(void);

/* Visits every number that is a poller, and some that were. Returns false if the visitor did, or
 * if a poller may have slipped past under a new number. */
typedef bool poller_visitor(int poller, void *context);
bool epoll_visit_pollers(poller_visitor *visit, void *context);
bool epoll_has_lost_track(void);
bool epoll_is_shared(void);
