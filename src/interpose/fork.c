/* The ways of making a child that run no fork handlers, and the order of those handlers. */
#include "runtime/fork.h"

#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "backend/backend.h"
#include "registry/copies.h"
#include "runtime/runtime.h"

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
    if (flags & (CLONE_VM | CLONE_SETTLS | CLONE_FILES)) copies_stop_tracking();
    if (flags & (CLONE_VM | CLONE_SETTLS))
        return next(function, stack, flags, argument, parent_id, tls, child_id);
    struct clone_start start = {function, argument, fork_begin_bare()};
    int child = next(start_cloned_child, stack, flags, &start, parent_id, tls, child_id);
    fork_end_bare(start.prepared, false);
    return child;
}
