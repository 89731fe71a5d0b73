#pragma once

#include <stddef.h>
#include <sys/syscall.h>

#define PAGE ((size_t)4096)
#define SMALLEST_PAGE ((size_t)4096)

/* In this order: rbx, rbp, and r12 to r15. Compilers take r15 last. */
enum { CALLEE_SAVED_REGISTERS = 6, LEAST_USED_CALLEE_SAVED = 5 };

/* What a thread needs to use glibc's allocator, with glibc's own records, and little more. */
enum { STACK_KIB_FOR_GLIBC = 7 };

/* No fewer than the fast path of free has. */
enum { INSTRUCTIONS_IN_FREE = 70 };

enum { CALLS_KEEP_FIRST_ARGUMENT = 1 };

/* Tests pass the arguments that clone, dup3 and pselect6 would need. These ignore the extra ones.
 */
enum { FORK_CALL = SYS_fork, DUP2_CALL = SYS_dup2, SELECT_CALL = SYS_select };
#define SELECT_CALL_TIMEOUT(interval, span) (interval)

/* Gives some callee-saved registers other values, for the rest of the calling function. */
#define OVERWRITE_CALLEE_SAVED()                                                                   \
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r15d, %%r15d" ::                 \
                         : "rbx", "r12", "r15")
