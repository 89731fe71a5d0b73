#pragma once

#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())
#define SMALLEST_PAGE ((size_t)4096)

/* In this order: x19 to x29, and d8 to d15. Of the general ones, compilers take x28 last. */
enum { CALLEE_SAVED_REGISTERS = 19, LEAST_USED_CALLEE_SAVED = 9 };

/* What a thread needs to use glibc's allocator, with glibc's own records, and little more. */
enum { STACK_KIB_FOR_GLIBC = 8 };

/* No fewer than the fast path of free has. */
enum { INSTRUCTIONS_IN_FREE = 120 };

enum { CALLS_KEEP_FIRST_ARGUMENT = 0 };

/* The kernel has no fork, dup2 or select here. These do the same work. */
enum { FORK_CALL = SYS_clone, DUP2_CALL = SYS_dup3, SELECT_CALL = SYS_pselect6 };
#define SELECT_CALL_TIMEOUT(interval, span) (span)

/* Gives some callee-saved registers other values, for the rest of the calling function. */
#define OVERWRITE_CALLEE_SAVED()                                                                   \
    __asm__ volatile("mov x19, xzr; mov x22, xzr; mov x28, xzr; movi d8, #0; movi d15, #0" ::      \
                         : "x19", "x22", "x28", "d8", "d15")
