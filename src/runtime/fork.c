#include "runtime/fork.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "backend/backend.h"
#include "os/gate.h"
#include "os/thread_state.h"
#include "runtime/runtime.h"
#include "sweep/cycle.h"
#include "sweep/sweeper.h"

static void prepare(void) {
    cycle_hold_updates();
    gate_close();
}

static void continue_in_parent(void) {
    gate_open();
    cycle_allow_updates();
}

static void continue_in_child(bool glibc_knows) {
    sweeper_reset_in_child(glibc_knows);
    gate_open_in_child();
}

/* A signal handler that interrupted one of our slow paths cannot wait for it. Its child may only
 * make async-signal-safe calls, so it needs nothing from us. */
bool fork_begin_bare(void) {
    if (runtime_state != RUNTIME_READY || sweeper_is_busy_here()) return false;
    prepare();
    return true;
}

void fork_end_bare(bool prepared, bool in_child) {
    if (prepared) in_child ? continue_in_child(false) : continue_in_parent();
}

/* glibc's recursive lock on its list of streams. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/* fork takes that lock after its handlers, but whoever holds it may be waiting for a thread that
 * is in malloc. So it must come before our gate, as it comes before glibc's own malloc locks. */
static void before_fork(void) {
    this_thread.holds_stream_list = !__libc_single_threaded && !sweeper_is_busy_here();
    if (this_thread.holds_stream_list) _IO_list_lock();
    this_thread.prepared_fork = fork_begin_bare();
}

static void after_fork_in_parent(void) {
    if (this_thread.prepared_fork) continue_in_parent();
    if (this_thread.holds_stream_list) _IO_list_unlock();
}

static void after_fork_in_child(void) {
    if (this_thread.prepared_fork) continue_in_child(true);
    if (this_thread.holds_stream_list) _IO_list_resetlock();
}

void fork_hooks_start(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Handlers that are registered after ours prepare before ours, and so are free to allocate. */
EXPORT int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                             void *module) {
    if (runtime_state == RUNTIME_NEW && runtime_owns_malloc() &&
        !span_holds(backend_module(), (uintptr_t)before))
        runtime_ensure();
    return NEXT_DEFINITION(__register_atfork)(before, parent, child, module);
}

EXPORT pid_t _Fork(void) {
    __typeof__(_Fork) *next = NEXT_DEFINITION(_Fork);
    bool prepared = fork_begin_bare();
    pid_t child = next();
    fork_end_bare(prepared, child == 0);
    return child;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
    bool prepared;
};

static int start_cloned_child(void *context) {
    const struct clone_start *start = context;
    fork_end_bare(start->prepared, true);
    return start->function(start->argument);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_id = va_arg(rest, pid_t *);
    void *tls = va_arg(rest, void *);
    pid_t *child_id = va_arg(rest, pid_t *);
    va_end(rest);
    __typeof__(clone) *next = NEXT_DEFINITION(clone);
    if (flags & (CLONE_VM | CLONE_SETTLS))
        return next(function, stack, flags, argument, parent_id, tls, child_id);
    struct clone_start start = {function, argument, fork_begin_bare()};
    int child = next(start_cloned_child, stack, flags, &start, parent_id, tls, child_id);
    fork_end_bare(start.prepared, false);
    return child;
}
