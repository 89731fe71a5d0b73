#include "../tracing.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* The kernel skips a call whose number is -1, and leaves the result as we set it. */
bool skip_traced_call(pid_t thread, long result) {
    int number = -1;
    struct user_regs_struct registers;
    struct iovec general = {&registers, sizeof registers}, call = {&number, sizeof number};
    if (ptrace(PTRACE_GETREGSET, thread, (long)NT_PRSTATUS, &general) != 0) return false;
    registers.regs[0] = result;
    return ptrace(PTRACE_SETREGSET, thread, (long)NT_PRSTATUS, &general) == 0 &&
           ptrace(PTRACE_SETREGSET, thread, (long)NT_ARM_SYSTEM_CALL, &call) == 0;
}
