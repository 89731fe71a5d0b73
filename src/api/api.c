/* minesweeper.h */
#include <errno.h>
#include <string.h>

#include "diagnose/pin_report.h"
#include "diagnose/write_report.h"
#include "os/thread_state.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"

__attribute__((used)) static int sweep_and_wait(void) {
    if (!runtime_ensure() || counter_get(protection) == MINESWEEPER_PROTECTION_OFF) return -1;
    int saved_errno = errno;
    sweeper_want_threads();
    if (thread_note_allocation()) sweeper_tend();
    bool complete = sweeper_flush_and_sweep();
    write_report_waiting();
    errno = saved_errno;
    return complete ? 0 : -1;
}

DEFINE_SAVING_REGISTERS(minesweeper_sweep, sweep_and_wait);

__attribute__((used)) static long report_pins(void) {
    if (!runtime_ensure() || counter_get(protection) == MINESWEEPER_PROTECTION_OFF) return -1;
    int saved_errno = errno;
    long blocks = pin_report();
    errno = saved_errno;
    return blocks;
}

DEFINE_SAVING_REGISTERS(minesweeper_report_pins, report_pins);

EXPORT void minesweeper_read_counters(struct minesweeper_counters *result, size_t size) {
    struct minesweeper_counters known;
    thread_settle_counters();
    counters_read(&known);
    memset(result, 0, size);
    memcpy(result, &known, smaller(size, sizeof known));
}

EXPORT const char *minesweeper_version(void) {
    return PACKAGE_VERSION;
}
