#include "os/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "os/file.h"
#include "os/linux.h"
#include "os/syscall.h"
#include "os/thread_state.h"

static uint64_t block_all_but(uint64_t spared) {
    uint64_t blocked = ~spared, previous = 0;
    os_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&blocked, (long)&previous, sizeof blocked);
    return previous;
}

uint64_t thread_block_signals(void) {
    return block_all_but(GLIBC_SIGNALS);
}

uint64_t thread_block_every_signal(void) {
    return block_all_but(0);
}

uint64_t thread_block_signals_except(int number) {
    return block_all_but(GLIBC_SIGNALS | SIGNAL_BIT(number));
}

uint64_t thread_block_signals_but_faults(void) {
    return block_all_but(GLIBC_SIGNALS | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
                         SIGNAL_BIT(SIGSYS));
}

void thread_restore_signals(uint64_t mask) {
    os_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
}

/* The caller's own signals stay open, since pthread_create's malloc may wait for a thread that a
 * collector has suspended. The attributes are kept, so that no block of ours joins the quarantine.
 * They must give a stack: glibc may be in malloc with the lock on its default attributes held. */
bool thread_start(pthread_t *thread, struct span stack, void *(*run)(void *), void *argument) {
    static pthread_attr_t attributes;
    static bool has_attributes;
    sigset_t all;
    sigfillset(&all);
    if (!has_attributes)
        has_attributes = pthread_attr_init(&attributes) == 0 &&
                         pthread_attr_setsigmask_np(&attributes, &all) == 0;
    return has_attributes &&
           pthread_attr_setstack(&attributes, (void *)stack.start, stack.end - stack.start) == 0 &&
           pthread_create(thread, &attributes, run, argument) == 0;
}

void thread_join(pthread_t thread) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

void thread_await_removal(int thread_id) {
    /* Bounded, because a debugger can keep a dead thread listed for as long as it likes. */
    enum { MOST_POLLS = 2000, POLL_NS = 50000 };
    for (int poll = 0; poll < MOST_POLLS && os_call(SYS_tgkill, os_process_id(), thread_id) == 0;
         poll++)
        os_sleep_ns(POLL_NS);
}

void thread_set_name(const char *name) {
    os_call(SYS_prctl, PR_SET_NAME, (long)name);
}

static bool isolate_descriptors(void) {
    if (os_call(LINUX_SYS_CLOSE_RANGE, 0, UINT32_MAX, LINUX_CLOSE_RANGE_UNSHARE) == 0) return true;
    /* Before Linux 5.9: copy the table, then drop the copies, which would hold pipes open. */
    uint64_t table_size = 0;
    const char *status = "/proc/thread-self/status";
    if (!file_read_field(status, "FDSize:", &table_size) || os_call(SYS_unshare, CLONE_FILES) != 0)
        return false;
    file_close(0);
    file_read_field(status, "FDSize:", &table_size);
    for (uint64_t descriptor = 1; descriptor < table_size; descriptor++)
        file_close((int)descriptor);
    return true;
}

bool thread_isolate_descriptors(void) {
    return this_thread.has_own_descriptors = isolate_descriptors();
}

bool thread_has_own_descriptors(void) {
    return this_thread.has_own_descriptors;
}
