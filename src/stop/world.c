#include "stop/world.h"

#include "config/options.h"
#include "elf/libc.h"
#include "os/lock.h"
#include "os/thread_state.h"
#include "proc/tasks.h"
#include "space/layout.h"
#include "stop/execs.h"
#include "stop/roster.h"
#include "stop/stop_signal.h"
#include "stop/stop_times.h"
#include "telemetry/counters.h"

/* glibc blocks the signal for moments; a loaded machine can keep a thread waiting far longer. */
#define PATIENCE_WHILE_BLOCKED_NS (50 * NS_PER_MS)
#define PATIENCE_WHILE_RUNNING_NS (5 * NS_PER_MS)
#define PATIENCE_NS (1000 * NS_PER_MS)
#define POLL_NS (500 * NS_PER_US)
/* Room for over 40,000 threads. Pages that no stop has touched cost only addresses. */
#define RESERVED_TABLE_BYTES MIB

struct target {
    int thread_id;
    enum task_state state;
    _Atomic uint32_t answered; /* The last epoch in which it stopped. */
    /* The epoch, which is odd, until the thread puts the address of its struct thread_place here.
     */
    _Atomic uintptr_t place;
};

/* Odd during a stop. A thread stays in its handler for as long as this is the epoch that it was
 * sent, so a signal that arrives after we have given up does nothing.
 *
 * A thread's store to `answered` releases all that it wrote, and its signal frame, to the sweep.
 * The end of the epoch releases what the sweep wrote, such as poisoned pointers, to the thread. */
static futex_word epoch, answers;
static _Atomic uint32_t answers_awaited;
static struct lock stop_lock;
static struct exempt_threads exempt_threads;
static struct target *targets;
static size_t target_room, target_count;
static uint64_t stop_began;
static int unstoppable_thread;
/* The first thread that this stop finds to be blocking the signal, and its run time then. */
static struct suspect {
    int thread_id;
    uint64_t run_time_ns;
} suspect;

static void stay_stopped(uint64_t token, const ucontext_t *context) {
    uint32_t sent_epoch = token >> 32;
    if (epoch != sent_epoch) return;
    struct target *target = &targets[(uint32_t)token];
    struct thread_place place;
    if (options.dangling == DANGLING_POISON && !this_thread.is_crew) {
        place = thread_place_in_handler(context);
        /* This fails if we were held up for so long that the target is now a later stop's. */
        atomic_compare_exchange_strong(&target->place, &(uintptr_t){sent_epoch}, (uintptr_t)&place);
    }
    target->answered = sent_epoch;
    if (++answers >= answers_awaited) futex_wake_all(&answers);
    /* A helper that had only just started was taken for a program thread. It must keep running. */
    if (this_thread.is_crew) return;
    while (epoch == sent_epoch) futex_wait(&epoch, sent_epoch);
}

struct pass {
    int own_id;
    size_t exempt, cursor;
    bool found_new, failed;
};

static bool grow_table(size_t bytes) {
    char *more = layout_extend_store(STORE_THREADS, bytes);
    if (more == NULL) return false;
    if (targets == NULL) targets = (struct target *)more;
    target_room = (more + bytes - (char *)targets) / sizeof *targets;
    return true;
}

bool world_start(void) {
    if (options.dangling == DANGLING_POISON) thread_place_start();
    return !options.needs_stops || grow_table(RESERVED_TABLE_BYTES);
}

static bool make_room(void) {
    return target_count < target_room || grow_table(SWEEP_STORE_STEP);
}

/* Threads are listed in the same order each time, so the search starts where the last one ended. */
static bool is_target(struct pass *pass, int thread_id) {
    for (size_t tried = 0; tried < target_count; tried++) {
        const struct target *target = &targets[pass->cursor++ % target_count];
        if (target->thread_id == thread_id && target->state != TASK_GONE) return true;
    }
    return false;
}

static void signal_if_new(int thread_id, void *context) {
    struct pass *pass = context;
    /* Targets first: a new helper that was signalled must not also be counted as exempt. */
    if (is_target(pass, thread_id)) return;
    if (thread_id == pass->own_id || exempt_threads.include(thread_id)) {
        pass->exempt++;
    } else {
        if (!make_room() || (target_count == 0 && !stop_signal_install(stay_stopped))) {
            pass->failed = true;
            return;
        }
        struct target *target = &targets[target_count];
        target->place = epoch;
        int error = stop_signal_send(thread_id, (uint64_t)epoch << 32 | target_count++);
        pass->found_new |= error == 0;
        target->thread_id = thread_id;
        target->state = error == 0 ? TASK_ALIVE : TASK_GONE;
        pass->failed |= error != 0 && error != -ESRCH;
    }
}

static bool is_running(const struct target *target) {
    return target->state == TASK_ALIVE && target->answered != epoch;
}

static size_t count_running(void) {
    size_t running = 0;
    for (size_t i = 0; i < target_count; i++) running += is_running(&targets[i]);
    return running;
}

/* A thread that is only waiting for a CPU may still be in the last stop's handler, or starting. */
static bool has_had_its_chance(int thread_id) {
    if (!task_is_runnable(thread_id)) return true;
    uint64_t run_time = task_run_time_ns(thread_id);
    if (run_time == 0 && task_run_time_ns(os_thread_id()) == 0) return true; /* No way to tell. */
    if (suspect.thread_id != thread_id) suspect = (struct suspect){thread_id, run_time};
    return run_time > suspect.run_time_ns + PATIENCE_WHILE_RUNNING_NS;
}

static bool check_on_stragglers(void) {
    uint64_t waited = os_now_ns() - stop_began;
    bool has_suspect = false;
    for (struct target *target = targets; target < targets + target_count; target++) {
        if (is_running(target)) target->state = task_state(target->thread_id);
        if (has_suspect || !is_running(target) || waited <= PATIENCE_WHILE_BLOCKED_NS ||
            !task_is_holding_back(target->thread_id, STOP_SIGNAL))
            continue;
        has_suspect = true;
        /* One that has just taken the signal is asleep too. */
        if ((waited >= PATIENCE_NS || has_had_its_chance(target->thread_id)) &&
            is_running(target)) {
            unstoppable_thread = target->thread_id;
            return false;
        }
    }
    return waited < PATIENCE_NS;
}

static bool await_answers(void) {
    for (;;) {
        uint32_t seen = answers;
        size_t running = count_running();
        if (running == 0) return true;
        answers_awaited = seen + running;
        futex_wait_for(&answers, seen, POLL_NS);
        if (answers == seen && !check_on_stragglers()) return false;
    }
}

static size_t count_targets_present(void) {
    size_t present = 0;
    for (struct target *target = targets; target < targets + target_count; target++) {
        if (target->state == TASK_INERT) target->state = task_state(target->thread_id);
        present += target->state != TASK_GONE;
    }
    return present;
}

/* A stopped thread creates no threads. So all are stopped once a listing shows no new thread, and
 * the count of threads shows that the listing missed none. */
static bool stop_all(void) {
    bool has_proc = tasks_count() != 0;
    while (os_now_ns() - stop_began < PATIENCE_NS) {
        struct pass pass = {.own_id = os_thread_id()};
        /* Under a filter that forbids gettid, this thread would stop itself for good. */
        if (pass.own_id < 0) return false;
        bool exempt_was_starting = exempt_threads.any_is_starting();
        if (!has_proc) roster_list(signal_if_new, &pass);
        if ((has_proc && !tasks_list(signal_if_new, &pass)) || pass.failed || !await_answers())
            return false;
        if (pass.found_new) continue;
        size_t total = has_proc ? tasks_count() : libc_thread_count();
        if (total == (has_proc ? pass.exempt : exempt_threads.count() + !this_thread.is_crew) +
                         count_targets_present())
            return true;
        if (has_proc) continue;
        /* Without /proc, a thread that has never called us cannot be found, unless it is one of
         * ours that is about to. */
        if (!exempt_was_starting || os_now_ns() - stop_began > PATIENCE_WHILE_BLOCKED_NS)
            return false;
        os_sleep_ns(POLL_NS);
    }
    return false;
}

bool world_stop(struct exempt_threads exempt) {
    lock_acquire(&stop_lock);
    exempt_threads = exempt;
    /* While the thread that defeated the last stop still blocks the signal, this one would fail. */
    if ((unstoppable_thread != 0 && task_is_holding_back(unstoppable_thread, STOP_SIGNAL)) ||
        !execs_hold_back(PATIENCE_NS)) {
        lock_release(&stop_lock);
        counter_add(failed_stops, 1);
        return false;
    }
    unstoppable_thread = suspect.thread_id = 0;
    stop_began = os_now_ns();
    target_count = 0;
    answers = 0;
    epoch++;
    if (stop_all()) return true;
    world_resume();
    counter_add(failed_stops, 1);
    return false;
}

void world_resume(void) {
    /* Before the wake, which may hand our CPU to the program. */
    stop_times_record(os_now_ns() - stop_began);
    epoch++;
    execs_allow();
    futex_wake_all(&epoch);
    lock_release(&stop_lock);
}

void world_visit_places(place_visitor *visit, void *context) {
    for (size_t i = 0; epoch % 2 == 1 && i < target_count; i++)
        if (targets[i].place != epoch)
            visit((const struct thread_place *)targets[i].place, context);
    if (this_thread.is_crew) return;
    struct thread_place own = thread_place_while_sweeping();
    visit(&own, context);
}

bool world_is_only_this_thread(void) {
    size_t count = tasks_count();
    return !this_thread.is_crew && (count != 0 ? count : libc_thread_count()) == 1;
}

void world_reset_in_child(void) {
    epoch += epoch % 2;
    unstoppable_thread = 0;
    lock_reset(&stop_lock);
    execs_reset_in_child();
    roster_reset_in_child();
}
