#include "tracer.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../arch/tracing.h"

enum { SKIPPED = 77, CALL_STOP = SIGTRAP | 0x80 };

/* A thread can be killed at any stop, by another that ends the process: hence ESRCH. */
static void judge_call(pid_t thread, judge *verdict) {
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) < 0) {
        if (errno != ESRCH) err(SKIPPED, "needs PTRACE_GET_SYSCALL_INFO");
        return;
    }
    if (info.op != PTRACE_SYSCALL_INFO_ENTRY) return;
    struct call call = {thread, info.entry.nr, .address = info.instruction_pointer};
    memcpy(call.arguments, info.entry.args, sizeof call.arguments);
    int error = verdict(&call);
    if (error != 0 && !skip_traced_call(thread, -error) && errno != ESRCH)
        err(1, "cannot fail a call");
}

/* Returns once the child is stopped at the end of its exec. */
static pid_t start(char **command, const char *preload) {
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) != 0) err(SKIPPED, "needs ptrace");
        setenv("LD_PRELOAD", preload, 1);
        execv(command[0], command);
        err(1, "%s", command[0]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) err(1, "cannot start the program");
    if (!WIFSTOPPED(status)) exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SETOPTIONS, child, 0L, options) != 0) err(1, "cannot set ptrace's options");
    return child;
}

int trace(char **command, const char *preload, judge *verdict) {
    pid_t child = start(command, preload);
    ptrace(PTRACE_SYSCALL, child, 0L, 0L);
    for (;;) {
        int status;
        pid_t thread = waitpid(-1, &status, __WALL);
        if (thread < 0) err(1, "waitpid");
        if (!WIFSTOPPED(status)) {
            if (thread == child) return status;
            continue;
        }
        long stop = WSTOPSIG(status);
        if (stop == CALL_STOP) judge_call(thread, verdict);
        /* A new thread causes a SIGTRAP in its creator, and begins with a SIGSTOP. */
        bool from_ptrace = stop == CALL_STOP || stop == SIGTRAP || stop == SIGSTOP;
        ptrace(PTRACE_SYSCALL, thread, 0L, from_ptrace ? 0 : stop);
    }
}

bool is_from_loader(const struct call *call) {
    char line[4096];
    snprintf(line, sizeof line, "/proc/%d/maps", call->thread);
    FILE *maps = fopen(line, "r");
    if (maps == NULL) err(1, "%s", line);
    bool found = false;
    while (!found && fgets(line, sizeof line, maps) != NULL) {
        char *dash;
        uint64_t first = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);
        found = first <= call->address && call->address < end && strstr(line, "/ld-") != NULL;
    }
    fclose(maps);
    return found;
}
