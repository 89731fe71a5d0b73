#include "sweep/fallbacks.h"

#include <sys/auxv.h>

#include "config/study.h"
#include "os/file.h"
#include "os/sandbox.h"
#include "os/seen_filters.h"
#include "proc/maps.h"
#include "proc/reader.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"

void fallbacks_publish(uint64_t judged, uint64_t found) {
    uint64_t before = counter_get(fallbacks);
    while (!__atomic_compare_exchange_n(&counters.fallbacks, &before,
                                        (before & ~judged) | (found & judged), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void add_fallback(enum minesweeper_fallback fallback) {
    fallbacks_publish(fallback, fallback);
}

static bool can_forecast(void) {
    return counter_get(protection) != MINESWEEPER_PROTECTION_OFF && !seen_filters_are_private();
}

static uint64_t missing_proc_files(void) {
    static const long any_file[SYSCALL_ARGUMENTS] = {3, 0, 1};
    const uint64_t both = MINESWEEPER_FALLBACK_NO_PROC_MAPS | MINESWEEPER_FALLBACK_NO_PAGEMAP;
    if (!sandbox_permits(SYS_read, any_file) || !sandbox_permits(SYS_close, any_file)) return both;
    int pagemap = file_open("/proc/thread-self/pagemap");
    file_close(pagemap);
    /* Of the two files, pagemap takes the more rights. */
    if (pagemap >= 0) return 0;
    return maps_can_be_opened() ? MINESWEEPER_FALLBACK_NO_PAGEMAP : both;
}

void fallbacks_forecast(void) {
    if (!can_forecast()) return;
    fallbacks_publish(MINESWEEPER_FALLBACK_NO_PROC_MAPS | MINESWEEPER_FALLBACK_NO_PAGEMAP,
                      missing_proc_files());
    if (sandbox_has_unseen_filter()) add_fallback(MINESWEEPER_FALLBACK_UNSEEN_SECCOMP);
    if (options.background && study_reaches(STAGE_CONCURRENT) && !sandbox_permits_threads())
        add_fallback(MINESWEEPER_FALLBACK_NO_THREADS);
    const long copy[SYSCALL_ARGUMENTS] = {os_thread_id(), 0, 1, 0, 1};
    if (!sandbox_permits(SYS_process_vm_readv, copy))
        add_fallback(MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV);
}

/* Only a trial shows what a trusted filter refuses. */
static bool kernel_copies_memory(void) {
    char original = 0, copy;
    return reader_copy_by_system_call(os_thread_id(), &copy, (uintptr_t)&original, 1) == 1;
}

void fallbacks_forecast_at_start(void) {
    bool trusts = options.seccomp == SECCOMP_TRUSTING;
    /* A process without /proc counts as having an unseen filter. */
    if (!trusts && !sandbox_has_unseen_filter() && seen_filters() == NULL && !getauxval(AT_SECURE))
        return;
    fallbacks_forecast();
    if (trusts && can_forecast() && !kernel_copies_memory())
        add_fallback(MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV);
}

void fallbacks_note_program_thread(void) {
    if ((counter_get(fallbacks) & MINESWEEPER_FALLBACK_NO_THREADS) && can_forecast() &&
        sandbox_has_unseen_filter() && sandbox_permits_threads() && sweeper_owned_by_this_process())
        fallbacks_publish(MINESWEEPER_FALLBACK_NO_THREADS, 0);
}
