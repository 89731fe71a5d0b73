#include "entry/runtime.h"

#include "entry/fork.h"
#include "entry/thread.h"
#include "heap/backend.h"
#include "heap/size_class.h"
#include "os/lock.h"
#include "os/modules.h"
#include "os/sandbox.h"
#include "support/counters.h"
#include "support/message.h"
#include "support/options.h"
#include "support/settings.h"
#include "sweep/sweeper.h"

_Atomic enum runtime_state runtime_state;
static struct lock start_lock;
PRIVATE_THREAD_LOCAL bool starting_here;

static _Noreturn void fail_to_start(const char *problem) {
    struct text line;
    message_begin(&line, "cannot start: ");
    text_add(&line, problem);
    message_send(&line);
    message_fatal("stopping, rather than run the program unprotected");
}

static void start(void) {
    settings_load();
    if (options.seccomp == SECCOMP_TRUSTING) sandbox_trust_unseen_filters();
    if (options.stats) message_keep_stderr();
    if (!layout_start() || !sweeper_start()) fail_to_start("out of memory or address space");
    size_classes_start();
    if (!thread_hooks_start()) fail_to_start("out of thread-specific keys");
    const char *problem = backend_start();
    if (problem != NULL) fail_to_start(problem);
    fork_hooks_start();
    if (runtime_owns_malloc()) counter_set(protection, MINESWEEPER_PROTECTION_ACTIVE);
}

bool runtime_start(void) {
    if (starting_here) return false;
    int saved_errno = errno;
    starting_here = true;
    lock_acquire(&start_lock);
    if (runtime_state == RUNTIME_NEW) {
        start();
        runtime_state = RUNTIME_READY;
    }
    lock_release(&start_lock);
    starting_here = false;
    errno = saved_errno;
    return true;
}

bool runtime_owns_malloc(void) {
    return module_defining("malloc", NULL) == module_own();
}

void *runtime_next_symbol(const char *name) {
    void *next = module_next_symbol(name);
    if (next == NULL) message_fatal("libc lacks a function that the program calls");
    return next;
}

__attribute__((constructor)) static void at_load(void) {
    if (runtime_owns_malloc()) {
        runtime_ensure();
        return;
    }
    const char *winner = module_defining("malloc", NULL)->l_name;
    struct text line;
    message_begin(&line, "this process is not protected: malloc comes from ");
    if (*winner == '\0') {
        text_add(&line, "the program itself");
    } else {
        text_add_quoted(&line, slice_of(winner));
        text_add(&line, "; put MineSweeper first in LD_PRELOAD");
    }
    message_send(&line);
}

__attribute__((destructor)) static void at_exit(void) {
    if (options.stats) counters_report();
}
