#include "diagnose/pin_report.h"

#include "arch/cpu.h"
#include "diagnose/diagnostics.h"
#include "diagnose/pin_scan.h"
#include "os/syscall.h"
#include "sweep/sweeper.h"

static long report(struct pin_list list) {
    static struct pin_summary summary;
    description_measure_threads();
    pins_summarise(list, &summary);
    pins_report(&summary);
    return (long)summary.totals.blocks;
}

long pin_report(void) {
    /* The process that is reporting: a fork child does not inherit a claim. */
    static _Atomic int reporter;
    int self = os_process_id();
    /* The sweeper is reentered if a signal handler that interrupted it has called exit. */
    if (sweeper_reentered() || atomic_exchange(&reporter, self) == self) return -1;
    sweeper_flush_and_sweep();
    enum suspension suspension = sweeper_suspend();
    long blocks = -1;
    if (suspension != NOT_SUSPENDED) {
        struct pin_list list = pin_scan();
        /* Before naming anything: a thread that holds the loader's lock may wait for a sweep. */
        sweeper_resume(suspension);
        blocks = report(list);
        pin_scan_discard();
        cpu_scrub_stack();
    }
    reporter = 0;
    return blocks;
}
