/* System calls on AArch64. */
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#include "base/compiler.h"

enum { SYSCALL_ARGUMENTS = 6 };

/* What a seccomp filter finds in `seccomp_data.arch`. */
#define SYSCALL_AUDIT_ARCH AUDIT_ARCH_AARCH64

/* The older calls that this architecture lacks get numbers that the kernel refuses. So a table or a
 * switch can name them, and no call that succeeds or blocks ever matches. */
enum {
    SYS_dup2 = -1000,
    SYS_epoll_create,
    SYS_epoll_wait,
    SYS_fork,
    SYS_pause,
    SYS_poll,
    SYS_select,
    SYS_vfork,
};

/* The calls that glibc makes for three functions. */
enum {
    SYSCALL_OF_POLL = SYS_ppoll,
    SYSCALL_OF_PAUSE = SYS_ppoll,
    SYSCALL_OF_EPOLL_WAIT = SYS_epoll_pwait,
};

/* Returns the result, or a negated error number. Always inlined, so the instruction pointer that a
 * seccomp filter sees lies in the caller. */
FAST_PATH long cpu_syscall(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    register long chosen __asm__("x8") = number;
    register long first __asm__("x0") = arguments[0];
    register long second __asm__("x1") = arguments[1];
    register long third __asm__("x2") = arguments[2];
    register long fourth __asm__("x3") = arguments[3];
    register long fifth __asm__("x4") = arguments[4];
    register long sixth __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(chosen), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
}
