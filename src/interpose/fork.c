/* The ways of making a child, and the order of fork handlers. */
#include "runtime/fork.h"

#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "arch/plain_words.h"
#include "backend/backend.h"
#include "backend/fork_handlers.h"
#include "os/thread_state.h"
#include "proc/tasks.h"
#include "registry/copies.h"
#include "runtime/runtime.h"

/* Handlers that are registered after ours prepare before ours, and so are free to allocate. */
EXPORT int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                             void *module) {
    __typeof__(__register_atfork) *next = NEXT_DEFINITION(__register_atfork);
    bool from_backend = span_holds(backend_module(), (uintptr_t)before);
    if (from_backend && fork_handlers_adopt(before, parent, child))
        return next(fork_handlers_before, fork_handlers_in_parent, fork_handlers_in_child, module);
    if (runtime_state == RUNTIME_NEW && runtime_owns_malloc() && !from_backend) runtime_ensure();
    return next(before, parent, child, module);
}

EXPORT pid_t _Fork(void) {
    __typeof__(_Fork) *next = NEXT_DEFINITION(_Fork);
    enum fork_preparation prepared = fork_begin_bare();
    pid_t child = next();
    fork_end_bare(prepared, child == 0);
    return child;
}

/* Once our threads exist, libc's fork takes locks that it would not have taken in a program with
 * one thread. So a signal handler that interrupts it must fork without them. */
EXPORT pid_t fork(void) {
    __typeof__(fork) *next = NEXT_DEFINITION(fork);
    if (runtime_state != RUNTIME_READY) return next();
    if (this_thread.fork_depth > 0) return _Fork();
    this_thread.fork_depth++;
    pid_t child = next();
    this_thread.fork_depth--;
    return child;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
    enum fork_preparation prepared;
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
    tasks_note_clone((unsigned)flags);
    if (flags & (CLONE_VM | CLONE_SETTLS | CLONE_FILES)) copies_stop_tracking();
    if (flags & (CLONE_VM | CLONE_SETTLS))
        return next(function, stack, flags, argument, parent_id, tls, child_id);
    struct clone_start start = {function, argument, fork_begin_bare()};
    int child = next(start_cloned_child, stack, flags, &start, parent_id, tls, child_id);
    fork_end_bare(start.prepared, false);
    return child;
}

EXPORT __attribute__((alias("clone"), nothrow, leaf)) int
__clone(int (*function)(void *), void *stack, int flags, void *argument, ...);
