#include "pacing/cpu_contention.h"

#include <stdatomic.h>

#include "config/options.h"
#include "minesweeper.h"
#include "os/syscall.h"
#include "proc/tasks.h"

/* Less than the time slice for which the sweeper would displace the program anyway. */
#define SHORT_SWEEP_NS (2 * NS_PER_MS)
/* The caller reads in place what the sweeper must copy. That is worth a longer wait if it halves
 * the cost. */
#define LONGEST_SWEEP_BY_CALLER_NS (10 * NS_PER_MS)

enum {
    /* A sweep displaced the threads if they waited for over its CPU time divided by this. */
    DISPLACEMENT_DIVISOR = 3,
    /* The sweeper's own waits stand in for those of the program's other threads, and say less. */
    OWN_WAIT_DISCOUNT = 3,
    /* Evidence rises by one for a sweep that displaced threads, and falls for one that did not. */
    MOST_EVIDENCE = 6,
    ENOUGH_EVIDENCE = 3,
    /* Only a sweep in the background shows whether the CPUs are still taken. */
    SWEEPS_BETWEEN_TRIALS = 100,
};

static uint64_t waited_before_ns, usual_sweep_ns, longest_by_caller_ns;
static unsigned evidence;
static atomic_uint sweeps_for_caller;

static void weigh_waits(uint64_t sweep_ns) {
    struct task_waits waits = tasks_waits();
    uint64_t waited_ns = waits.first_ns + waits.own_ns / OWN_WAIT_DISCOUNT;
    /* A new sweeper, or a fork child, counts from zero again. */
    bool displaced = waited_ns > waited_before_ns &&
                     waited_ns - waited_before_ns > sweep_ns / DISPLACEMENT_DIVISOR;
    waited_before_ns = waited_ns;
    evidence = displaced ? smaller(evidence + 1, MOST_EVIDENCE) : evidence - (evidence > 0);
}

uint64_t cpu_contention_note_sweep(uint64_t sweep_ns, uint64_t copying_ns, bool in_background) {
    uint64_t caller_ns = sweep_ns - smaller(sweep_ns, copying_ns);
    usual_sweep_ns = usual_sweep_ns == 0 ? caller_ns : (3 * usual_sweep_ns + caller_ns) / 4;
    if (in_background) {
        weigh_waits(sweep_ns);
        longest_by_caller_ns =
            larger(SHORT_SWEEP_NS, smaller(copying_ns, LONGEST_SWEEP_BY_CALLER_NS));
    }
    bool is_felt = evidence >= ENOUGH_EVIDENCE;
    unsigned left = sweeps_for_caller;
    /* Only the sweeper can track writes with userfaultfd. */
    bool suits_caller = !options.needs_stops && is_felt && usual_sweep_ns <= longest_by_caller_ns;
    sweeps_for_caller = !suits_caller   ? 0
                        : in_background ? SWEEPS_BETWEEN_TRIALS
                                        : left - (left > 0);
    return in_background && !is_felt ? 0 : sweep_ns;
}

bool cpu_contention_favours_caller(void) {
    return sweeps_for_caller > 0;
}

void cpu_contention_forget_favour(void) {
    sweeps_for_caller = 0;
}
