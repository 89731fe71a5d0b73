/* The pointers that the program has given the kernel to keep, and that the kernel will give back:
 * the data of epoll registrations, and the values of timers. They are roots.
 *
 * The registry holds at least what the kernel does. A timer's value leaves it when the timer is
 * deleted, and epoll data when it is replaced or deleted. But a registration also ends when the
 * last descriptor of its file is closed, in whichever process that is, and we cannot always see
 * that. So a record that would pin a block is first checked against the kernel: see audit.h.
 *
 * A marking reads the registry once, at its start, with no lock and no stop. So whoever adds or
 * removes a record calls barrier_mark_word on its value. Records and `heap.marking` are
 * sequentially consistent, so either the marking reads the record, or that call sees the marking.
 *
 * Nothing here changes errno. */
#pragma once

#include "space/layout.h"

typedef void registry_visitor(heap_offset target, void *context);

/* For the thread that holds the cycle's lock: visits each candidate that the registry points to. */
void registry_visit(registry_visitor *visit, void *context);

void registry_reset_in_child(void);
