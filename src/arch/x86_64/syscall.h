/* System calls on x86-64. */
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#include "base/compiler.h"

enum { SYSCALL_ARGUMENTS = 6 };

/* What a seccomp filter finds in `seccomp_data.arch`. */
#define SYSCALL_AUDIT_ARCH AUDIT_ARCH_X86_64

/* The calls that glibc makes for three functions. */
enum {
    SYSCALL_OF_POLL = SYS_poll,
    SYSCALL_OF_PAUSE = SYS_pause,
    SYSCALL_OF_EPOLL_WAIT = SYS_epoll_wait,
};

/* Returns the result, or a negated error number. Always inlined, so the instruction pointer that a
 * seccomp filter sees lies in the caller. */
FAST_PATH long cpu_syscall(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
