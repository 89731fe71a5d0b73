#include "../tracing.h"

#include <sys/ptrace.h>
#include <sys/user.h>

/* The kernel skips a call whose number is -1, and leaves the result as we set it. */
bool skip_traced_call(pid_t thread, long result) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, 0L, &registers) != 0) return false;
    registers.orig_rax = -1;
    registers.rax = result;
    return ptrace(PTRACE_SETREGS, thread, 0L, &registers) == 0;
}
