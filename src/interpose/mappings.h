/* The calls that protect, erase or move the program's pages.
 *
 * A sweep must not read a protected heap page in place, and the page's next owner must not inherit
 * the protection. Pages that are erased or moved go through the barrier first, and the registry
 * learns of those that a sweep could no longer read or find. */
#pragma once

#include "arch/syscall.h"
#include "barrier/barrier.h"
#include "registry/protected.h"

/* Around any system call. The arguments must last until the end. */
struct mapping_call {
    long number;
    const long *arguments;
    bool moves, hides_data, drops_records, carries_records, may_place_device;
    struct move move;
    struct protected_move protected_move;
};

struct mapping_call mappings_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* The result is libc's: -1 on failure. */
void mappings_after_call(struct mapping_call call, long result);
