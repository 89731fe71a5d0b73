#include "sweep/sweeper.h"

#include <sys/mman.h>

#include "arch/cpu.h"
#include "config/study.h"
#include "crew/crew.h"
#include "crew/volunteers.h"
#include "crew/waiting.h"
#include "crew/work.h"
#include "elf/libc.h"
#include "os/deferral.h"
#include "os/gate.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/sandbox.h"
#include "os/thread.h"
#include "os/thread_state.h"
#include "pacing/cpu_contention.h"
#include "pacing/footprint.h"
#include "pacing/pacing.h"
#include "quarantine/buffer.h"
#include "registry/shared_pages.h"
#include "space/layout.h"
#include "stop/world.h"
#include "sweep/cycle.h"
#include "sweep/fallbacks.h"
#include "sweep/tracker.h"
#include "telemetry/counters.h"

#define IDLE_BEFORE_TRIM_NS (5 * NS_PER_S)
#define RETRY_THREADS_NS NS_PER_S
enum { MOST_SHIELDING_FAILURES = 50 };

/* A fork child keeps only the numbering, since a signal handler may fork during a wait for a sweep.
 */
static struct control {
    struct lock crew_lock;  /* To start or retire threads. */
    struct lock cycle_lock; /* To sweep. */
    atomic_bool running, wanted, suspended, asleep;
    _Atomic uint64_t no_threads_until;
    unsigned shielding_failures; /* In a row. Under the cycle's lock. */
    futex_word calls;            /* Wakes the sweeper. */
    /* Sweeps are numbered from 1. */
    _Atomic uint64_t begun, finished, last_complete, demanded;
} control;

/* Counts the sweepers that have been started. */
static atomic_uint sweeper_number;
static int process_id;
static uintptr_t caller_stack_top;
/* On a page that fork wipes: shows up a child that was made behind our back. */
static atomic_bool *fork_witness;
static atomic_bool witness_armed;
static fork_repair *repair_child;

bool sweeper_start(fork_repair *repair) {
    repair_child = repair;
    pacing_start();
    char *memory = layout_extend_store(STORE_STACKS, PAGE_BYTES + SWEEP_STACK_BYTES);
    fork_witness = (atomic_bool *)memory;
    caller_stack_top = (uintptr_t)memory + PAGE_BYTES + SWEEP_STACK_BYTES;
    process_id = os_process_id();
    return memory != NULL && work_start() && world_start();
}

static void release_cycle_lock(void) {
    lock_release(&control.cycle_lock);
    waiting_announce_progress();
}

static bool has_work(void) {
    return control.demanded > control.begun || pacing_urgency() != SWEEP_NOT_DUE;
}

static void sweep(void) {
    /* The trigger goes by the last measurement, and the process may have grown since. */
    footprint_measure();
    if (!has_work()) return;
    uint64_t number = ++control.begun;
    struct cycle_request request = {.program_waits = !crew_is_own_thread(),
                                    .demanded = control.demanded >= number,
                                    .progressed = waiting_announce_progress};
    volunteers_lend_stack(request.program_waits ? 0 : caller_stack_top - SWEEP_STACK_BYTES);
    volunteers_wake_with(waiting_announce_progress);
    if (cycle_run(request)) control.last_complete = number;
    volunteers_wake_with(NULL);
    control.finished = number;
}

/* Another thread may start or retire the crew between two readings. */
static bool is_only_program_thread(void) {
    size_t crew = crew_size();
    return libc_thread_count() == crew + 1 && crew_size() == crew;
}

/* With signals blocked and the cycle's lock held. The caller takes its signals between tries, so a
 * collector has had time to suspend it. A thread that outstays them all may never leave. */
static bool try_sweep_on_own_stack(void) {
    if (is_only_program_thread() || gate_try_shielding_all()) {
        control.shielding_failures = 0;
    } else if (control.shielding_failures < MOST_SHIELDING_FAILURES) {
        control.shielding_failures++;
        return false;
    }
    this_thread.in_sweeper_code = true;
    this_thread.stack_before_sweep = (uintptr_t)__builtin_frame_address(0);
    cpu_call_on_stack(sweep, caller_stack_top);
    this_thread.stack_before_sweep = 0;
    this_thread.in_sweeper_code = false;
    gate_try_ending_shielding();
    return true;
}

static bool try_sweep_here(void) {
    /* No signal handler may run on our stack, or find us holding the lock. */
    uint64_t mask = thread_block_signals();
    bool locked = lock_try(&control.cycle_lock);
    bool swept = locked && try_sweep_on_own_stack();
    if (locked) release_cycle_lock();
    thread_restore_signals(mask);
    return swept;
}

/* Returns the number of the sweep that will begin next. The demand only ever rises. */
static uint64_t demand_sweep(void) {
    uint64_t number = control.begun + 1;
    for (uint64_t demanded = control.demanded; demanded < number;)
        if (atomic_compare_exchange_weak(&control.demanded, &demanded, number)) break;
    return number;
}

static void run_sweeper(unsigned seat) {
    (void)seat;
    thread_set_name("ms-sweeper");
    thread_isolate_descriptors();
    for (uint64_t trim_at = 0;;) {
        uint32_t calls = control.calls;
        control.asleep = true;
        /* Pairs with wake_sweeper: either we see the new backlog, or its thread sees `asleep`. */
        atomic_thread_fence(memory_order_seq_cst);
        if (control.suspended) return;
        uint64_t now = os_now_ns();
        bool due = has_work();
        /* The urgency can fall without a sweep, as the heap grows: whoever paused must look again.
         */
        if (!due) waiting_announce_progress();
        if (due) {
            control.asleep = false;
            lock_acquire(&control.cycle_lock);
            if (has_work() && !control.suspended) sweep();
            gate_try_ending_shielding(); /* In case a program thread had to give up on it. */
            release_cycle_lock();
            trim_at = os_now_ns() + IDLE_BEFORE_TRIM_NS;
        } else if (pacing_wants_rebalance()) {
            control.asleep = false;
            cycle_rebalance();
        } else if (trim_at == 0) {
            futex_wait(&control.calls, calls);
        } else if (now < trim_at) {
            futex_wait_for(&control.calls, calls, trim_at - now);
        } else if (pacing_wants_idle_sweep()) {
            demand_sweep();
        } else {
            cpu_contention_forget_favour();
            cycle_trim();
            trim_at = 0;
        }
    }
}

/* The fence is needed because pacing reads and writes its measures with relaxed atomics. */
static void wake_sweeper(void) {
    atomic_thread_fence(memory_order_seq_cst);
    if (!control.asleep || !atomic_exchange(&control.asleep, false)) return;
    control.calls++;
    futex_wake_all(&control.calls);
}

static bool is_running(void) {
    if (control.running && witness_armed && !*fork_witness) repair_child(false);
    return control.running;
}

static bool may_start_threads(void) {
    return options.background && study_reaches(STAGE_CONCURRENT) &&
           os_now_ns() >= control.no_threads_until;
}

static void start_sweeper(void) {
    if (!witness_armed)
        witness_armed = memory_advise((uintptr_t)fork_witness, PAGE_BYTES, MADV_WIPEONFORK);
    *fork_witness = true;
    cpu_contention_forget_favour();
    control.running = crew_start_thread(SWEEPER_SEAT, run_sweeper);
    this_thread.known_sweeper = ++sweeper_number;
}

/* With the crew's lock held, once `suspended` is set. It takes the cycle's lock too. */
static bool retire_crew(void) {
    uint64_t mask = deferral_begin();
    bool was_running = control.running;
    if (was_running) {
        wake_sweeper();
        crew_join_thread(SWEEPER_SEAT);
        control.running = false;
    }
    lock_acquire(&control.cycle_lock);
    crew_retire_helpers();
    deferral_end(mask);
    return was_running;
}

/* Only root can raise a thread's priority, but a thread that this one starts inherits its own. */
static NOINLINE void retire_outranked_crew(void) {
    __builtin_unwind_init();
    control.suspended = true;
    for (uint32_t seen; seen = waiting_progress(), !lock_try(&control.cycle_lock);)
        waiting_help_or_sleep(seen);
    release_cycle_lock();
    retire_crew();
    control.suspended = false;
    release_cycle_lock();
    control.wanted = true;
}

/* Each thread compares itself with each sweeper once. */
static bool must_meet_sweeper(void) {
    return this_thread.known_sweeper != load_relaxed(&sweeper_number);
}

static void meet_sweeper(void) {
    unsigned number = sweeper_number;
    if (is_running() && crew_compare_with_caller() > 0 && sweeper_owned_by_this_process() &&
        sandbox_permits_threads())
        retire_outranked_crew();
    this_thread.known_sweeper = number;
}

static void start_wanted_threads(void) {
    uint64_t mask = deferral_begin();
    sandbox_survey();
    bool permitted = sweeper_owned_by_this_process() && sandbox_permits_threads();
    if (permitted && !control.running) start_sweeper();
    if (permitted && control.running) crew_start_helpers();
    deferral_end(mask);
    if (!permitted || !control.running) control.no_threads_until = os_now_ns() + RETRY_THREADS_NS;
    fallbacks_publish(MINESWEEPER_FALLBACK_NO_THREADS,
                      control.running ? 0 : MINESWEEPER_FALLBACK_NO_THREADS);
}

void sweeper_tend(void) {
    if (likely(!control.wanted && !crew_wants_helpers() && !must_meet_sweeper())) return;
    if (sweeper_reentered() || !may_start_threads() || libc_loader_is_busy()) return;
    this_thread.in_sweeper_code = true;
    if (lock_try(&control.crew_lock)) {
        if (must_meet_sweeper()) meet_sweeper();
        if (atomic_exchange(&control.wanted, false) || crew_wants_helpers()) start_wanted_threads();
        lock_release(&control.crew_lock);
    }
    this_thread.in_sweeper_code = false;
}

/* Another thread of the program's could notice the descriptors that a sweep opens. */
static bool suits_this_thread(void) {
    return cpu_contention_favours_caller() && is_only_program_thread();
}

/* Returns false if the caller should wait for progress and ask again. */
static bool arrange_sweep(enum urgency urgency, bool may_pause) {
    bool can_go_on = urgency == SWEEP_DUE || !may_pause;
    /* Whoever has suspended us may need a lock of glibc's that this thread holds. */
    if (urgency == SWEEP_NOT_DUE || control.suspended) return true;
    if (is_running()) {
        if (suits_this_thread() && try_sweep_here()) return true;
        wake_sweeper();
        return can_go_on;
    }
    control.wanted = may_start_threads();
    if (urgency == SWEEP_DUE && control.wanted) return true;
    return try_sweep_here() || can_go_on;
}

void sweeper_consider(void) {
    if (sweeper_reentered()) return;
    tracker_report();
    arrange_sweep(pacing_urgency(), false);
}

void sweeper_consider_elsewhere(void) {
    if (sweeper_reentered() || control.suspended || pacing_urgency() == SWEEP_NOT_DUE) return;
    sweeper_want_threads();
    if (control.running) wake_sweeper();
}

void sweeper_before_growth(void) {
    __builtin_unwind_init();
    uint64_t paused_at = 0;
    if (sweeper_reentered()) return;
    footprint_note_growth();
    if (pacing_wants_rebalance()) is_running() ? wake_sweeper() : cycle_rebalance();
    for (uint32_t seen; seen = waiting_progress(), !arrange_sweep(pacing_urgency(), true);) {
        if (paused_at == 0) paused_at = os_now_ns();
        waiting_help_or_sleep(seen);
    }
    if (paused_at == 0) return;
    counter_add(pauses, 1);
    counter_add(pause_total_ns, os_now_ns() - paused_at);
}

void sweeper_want_threads(void) {
    if (!is_running()) control.wanted = may_start_threads();
}

bool sweeper_flush_and_sweep(void) {
    __builtin_unwind_init();
    gate_enter();
    buffer_close();
    gate_leave();
    if (sweeper_reentered()) return false;
    /* First, because discovering a fork forgets the demand. */
    sweeper_want_threads();
    uint64_t number = demand_sweep();
    for (uint32_t seen; seen = waiting_progress(), control.finished < number;) {
        /* The child of a signal handler's fork has forgotten the demand. */
        if (control.demanded < number) demand_sweep();
        bool running = control.running;
        if (running) wake_sweeper();
        if (running || !try_sweep_here()) waiting_help_or_sleep(seen);
    }
    tracker_report();
    return control.last_complete >= number;
}

enum suspension sweeper_suspend(void) {
    if (sweeper_reentered() || sweeper_in_vfork_child()) return NOT_SUSPENDED;
    this_thread.in_sweeper_code = true;
    lock_acquire(&control.crew_lock);
    control.suspended = true;
    waiting_announce_progress();
    bool retired = retire_crew();
    shared_pages_before_losing_rights();
    return retired ? SUSPENDED_AFTER_RETIRING : SUSPENDED;
}

void sweeper_resume(enum suspension suspension) {
    if (suspension == NOT_SUSPENDED) return;
    control.no_threads_until = 0;
    control.suspended = false;
    release_cycle_lock();
    lock_release(&control.crew_lock);
    this_thread.in_sweeper_code = false;
}

bool sweeper_owned_by_this_process(void) {
    return os_process_id() == process_id;
}

bool sweeper_in_vfork_child(void) {
    return is_running() && !sweeper_owned_by_this_process();
}

bool sweeper_reentered(void) {
    return this_thread.in_sweeper_code || crew_is_own_thread() || gate_is_entered();
}

void sweeper_reset_in_child(bool glibc_knows) {
    uint64_t finished = control.finished, last_complete = control.last_complete;
    control =
        (struct control){.begun = finished, .finished = finished, .last_complete = last_complete};
    waiting_reset_in_child();
    process_id = glibc_knows ? os_process_id() : 0;
}
