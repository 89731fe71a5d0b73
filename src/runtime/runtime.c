#include "runtime/runtime.h"

#include <errno.h>

#include "backend/backend.h"
#include "barrier/barrier.h"
#include "config/options.h"
#include "diagnose/diagnostics.h"
#include "diagnose/pin_report.h"
#include "diagnose/write_report.h"
#include "elf/modules.h"
#include "heap/direct.h"
#include "os/lock.h"
#include "os/sandbox.h"
#include "os/thread_state.h"
#include "runtime/bypass.h"
#include "runtime/fork.h"
#include "runtime/handlers.h"
#include "runtime/sanitizer.h"
#include "runtime/settings.h"
#include "runtime/takeover.h"
#include "runtime/thread.h"
#include "space/size_class.h"
#include "sweep/fallbacks.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"
#include "telemetry/message.h"
#include "telemetry/status_block.h"

_Atomic enum runtime_state runtime_state;
static struct lock start_lock;

static _Noreturn void fail_to_start(const char *problem) {
    struct text line;
    message_begin(&line, "cannot start: ");
    text_add(&line, problem);
    message_send(&line);
    message_fatal("stopping, rather than run the program unprotected");
}

static void start(void) {
    /* Now, before the program can give up /proc. */
    sandbox_survey();
    if (options.stats || options.pins || options.write_after_free) message_keep_stderr();
    if (!layout_start() || !sweeper_start(fork_repair_child))
        fail_to_start("out of memory or address space");
    if (!thread_hooks_start()) fail_to_start("out of thread-specific keys");
    const char *problem = backend_start();
    if (problem != NULL) fail_to_start(problem);
    if (!options.reuse && !direct_fit_classes())
        fail_to_start("reuse=no does not suit the size classes of this build of jemalloc");
    size_classes_start();
    barrier_start();
    fork_hooks_start();
    diagnostics_start();
    counter_set(mode, options.mode);
    if (runtime_owns_malloc() && !takeover_detect())
        counter_set(protection, MINESWEEPER_PROTECTION_ACTIVE);
    fallbacks_forecast_at_start();
}

bool runtime_start(void) {
    if (this_thread.starting_up || runtime_state == RUNTIME_BYPASSED) return false;
    int saved_errno = errno;
    this_thread.starting_up = true;
    lock_acquire(&start_lock);
    if (runtime_state == RUNTIME_NEW) {
        /* A sanitizer that is starting has no working string functions to read settings with. */
        bool sanitized = sanitizer_module() != NULL;
        if (!sanitized) settings_load();
        bool protects = !sanitized && options.enabled;
        protects ? start() : bypass_start();
        runtime_state = protects ? RUNTIME_READY : RUNTIME_BYPASSED;
        handlers_start();
    }
    lock_release(&start_lock);
    this_thread.starting_up = false;
    errno = saved_errno;
    return runtime_state == RUNTIME_READY;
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
    module_handle own = module_own();
    if (own != NULL) status_block.library_name = own->l_name;
    bool owns_malloc = runtime_owns_malloc();
    description_measure_threads();
    if (owns_malloc && runtime_ensure()) return;
    module_handle first = module_defining("malloc", NULL);
    if (!owns_malloc && module_is_minesweeper(first)) return;
    settings_load();
    status_block.reason = options.enabled ? STATUS_BLOCK_OTHER_MALLOC : STATUS_BLOCK_DISABLED;
    if (!options.enabled) return;
    const char *winner = (owns_malloc ? sanitizer_module() : first)->l_name;
    struct text line;
    message_begin(&line, "this process is not protected: malloc comes from ");
    if (*winner == '\0') {
        text_add(&line, "the program itself");
    } else {
        text_add_quoted(&line, slice_of(winner));
        text_add(&line, owns_malloc ? ", a sanitizer" : "; put MineSweeper first in LD_PRELOAD");
    }
    message_send(&line);
}

__attribute__((destructor)) static void at_exit(void) {
    bool protected = counter_get(protection) != MINESWEEPER_PROTECTION_OFF;
    if (protected && options.pins) pin_report();
    if (protected && options.write_after_free) write_report_at_exit();
    if (!options.stats) return;
    thread_settle_counters();
    counters_report();
}
