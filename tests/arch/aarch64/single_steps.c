/* A thread cannot step itself here, so a child does it with ptrace. */
#include "../single_steps.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "../../preload/support.h"
#include "../own_syscall.h"

static void (*volatile last_handler)(int);
static volatile sig_atomic_t was_handled;

static void handle(int signal_number) {
    last_handler(signal_number);
    was_handled = true;
}

/* The steps begin at the thread's own SIGTRAP, and end with one that reaches it. */
static void step_through(pid_t thread, int instructions) {
    for (int steps = 0;;) {
        int status;
        CHECK(waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status));
        long passed_on = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        if (passed_on == 0 && steps++ == instructions) break;
        CHECK(ptrace(steps > 0 ? PTRACE_SINGLESTEP : PTRACE_CONT, thread, 0L, passed_on) == 0);
    }
    CHECK(ptrace(PTRACE_DETACH, thread, 0L, (long)SIGTRAP) == 0);
}

/* The library must not see the fork, which would change the state that is under test. */
static pid_t start_tracer(pid_t thread, int instructions) {
    int ends[2];
    bool attached = false;
    CHECK(pipe(ends) == 0);
    /* Yama lets a descendant trace only with leave. Without Yama this fails, and is not needed. */
    prctl(PR_SET_PTRACER, getpid(), 0, 0, 0);
    pid_t tracer = (pid_t)call_without_libc(FORK_CALL, SIGCHLD, 0, 0);
    CHECK(tracer >= 0);
    if (tracer == 0) {
        attached = ptrace(PTRACE_SEIZE, thread, 0L, 0L) == 0;
        call_without_libc(SYS_write, ends[1], (long)&attached, sizeof attached);
        if (attached) step_through(thread, instructions);
        call_without_libc(SYS_exit_group, 0, 0, 0);
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], &attached, sizeof attached) > 0);
    CHECK(close(ends[0]) == 0);
    if (!attached) skip("needs ptrace");
    return tracer;
}

void call_interrupted(void (*function)(void *), void *argument, int instructions,
                      void (*handler)(int)) {
    last_handler = handler;
    was_handled = false;
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = handle}, NULL);
    /* Each step wakes the other process, which an emulator does far faster on the same CPU. */
    cpu_set_t allowed, present = {0};
    CPU_SET(sched_getcpu(), &present);
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CHECK(sched_setaffinity(0, sizeof present, &present) == 0);
    pid_t tracer = start_tracer(gettid(), instructions);
    call_without_libc(SYS_tgkill, getpid(), gettid(), SIGTRAP);
    function(argument);
    while (!was_handled) continue;
    check_child_succeeds(tracer);
    CHECK(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}
