/* How the registry's stores hold pointers. Reports read them too, from outside the process. */
#pragma once

#include "space/layout.h"

/* STORE_DESCRIPTORS has a word for each number, with its record below two flags. The record is
 * zero, or else the data's granule plus one, with the poller above that. */
enum { GRANULE_BITS = 39, POLLER_BITS = 23 };
#define EPOLL_RECORD ((UINT64_C(1) << (GRANULE_BITS + POLLER_BITS)) - 1)

_Static_assert(MOST_HEAP_CAPACITY / GRANULE_BYTES < UINT64_C(1) << GRANULE_BITS,
               "room for a granule");

static inline heap_offset epoll_target_of(uint64_t record) {
    return (record % (UINT64_C(1) << GRANULE_BITS) - 1) * GRANULE_BYTES;
}

/* The words of a slot in STORE_TIMERS. Each holds one more than its value, so that zero is none. */
enum { TIMER_TARGET, TIMER_NUMBER, TIMER_WORDS };
