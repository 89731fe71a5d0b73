/* Anonymous memory at addresses of our choosing. Addresses and lengths are whole pages. */
#pragma once

#include "os/compiler.h"

enum memory_use {
    MEMORY_FOR_PROGRAM, /* Charged against overcommit, so that absurd requests fail. */
    MEMORY_FOR_TABLES,  /* Mostly untouched. */
    MEMORY_FOR_TRIAL,   /* Inaccessible, so that mlockall does not fill it. */
};

/* Returns 0, -EEXIST if something is mapped there, or another negated error number. */
int memory_map_at(uintptr_t address, size_t length, enum memory_use use);
/* Puts a new mapping in the place of whatever is there. */
bool memory_replace(uintptr_t address, size_t length);
/* Moves a mapping, with its pages, over whatever is at `to`. If the lengths differ, the source must
 * be a single mapping. Even a failure may unmap the target. */
bool memory_move(uintptr_t from, size_t length, uintptr_t to, size_t new_length);
/* How much of the range is known to be in RAM. */
size_t memory_resident_within(uintptr_t address, size_t length);
bool memory_unmap(uintptr_t address, size_t length);
bool memory_protect(uintptr_t address, size_t length, int protection);
bool memory_advise(uintptr_t address, size_t length, int advice);

/* Leaves zeros, and gives back the physical pages unless they are locked. */
void memory_discard(uintptr_t address, size_t length);

/* Guards (Linux 6.13) discard pages and make them fault, without splitting the mapping. */
bool memory_guard(uintptr_t address, size_t length);
bool memory_unguard(uintptr_t address, size_t length);

/* Whether mapped but unused addresses count against a limit of this process. */
bool memory_addresses_are_limited(void);
/* Zero if unknown. */
size_t memory_resident_bytes(void);
/* True if unknown. */
bool memory_swap_in_use(void);
