/* Anonymous memory at addresses of our choosing. Addresses and lengths are whole pages. */
#pragma once

#include "arch/machine.h"

enum memory_use {
    MEMORY_FOR_PROGRAM, /* Charged against overcommit, so that absurd requests fail. */
    MEMORY_FOR_TABLES,  /* Mostly untouched. */
    MEMORY_FOR_TRIAL,   /* Inaccessible, so that mlockall does not fill it. */
};

/* Returns 0, -EEXIST if something is mapped there, or another negated error number. */
int memory_map_at(uintptr_t address, size_t length, enum memory_use use);
/* Puts fresh writable memory in the place of whatever is there. */
bool memory_replace(uintptr_t address, size_t length);
bool memory_unmap(uintptr_t address, size_t length);
bool memory_protect(uintptr_t address, size_t length, int protection);
bool memory_advise(uintptr_t address, size_t length, int advice);

/* Leaves zeros, and gives back the physical pages unless they are locked. */
void memory_discard(uintptr_t address, size_t length);

/* Whether this thread would fault if it read the page. False if a filter forbids the question. */
bool memory_would_fault(uintptr_t page);
/* Whether every page is there to be read. It brings in any that is absent, and copies none. */
bool memory_is_readable(uintptr_t address, size_t length);
/* Whether a read would get SIGBUS, as past the end of a file. False where the kernel cannot say. */
bool memory_has_no_backing(uintptr_t page);

/* Guards (Linux 6.13) discard pages and make them fault, without splitting the mapping. Success
 * means that the first page was seen to fault. */
bool memory_guard(uintptr_t address, size_t length);
bool memory_unguard(uintptr_t address, size_t length);

/* The resident memory that is neither a file's nor shared memory. Zero if unknown. */
size_t memory_anonymous_bytes(void);
/* The written pages that no other process maps. It walks the page tables. Zero if unknown. */
size_t memory_unshared_bytes(void);
/* Whether a mapping that is never touched counts against a limit, or is filled. True if unknown. */
bool memory_mappings_are_costly(void);
/* Only the resource limits among those. Needs no descriptor unless a filter forbids prlimit. */
bool memory_mappings_are_limited(void);
/* These are of the whole machine, and true if unknown. */
bool memory_swap_exists(void);
bool memory_swap_in_use(void);
bool memory_has_huge_pages(void);

#define UNKNOWN_COUNT UINT64_MAX
uint64_t memory_machine_swap_ins(void);
/* This process's faults that had to read a page, from swap or from a file. */
uint64_t memory_major_faults(void);
