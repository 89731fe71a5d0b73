/* The calls that protect, erase or move the program's pages.
 *
 * A sweep must not read a protected heap page in place, and the page's next owner must not inherit
 * the protection. Pages that are erased or moved go through the barrier first. */
#pragma once

#include "arch/syscall.h"
#include "barrier/barrier.h"

/* Around any system call. */
struct mapping_call {
    bool moves;
    struct move move;
};

struct mapping_call mappings_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]);
void mappings_after_call(struct mapping_call call);
