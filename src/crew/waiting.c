#include "crew/waiting.h"

#include "crew/volunteers.h"
#include "os/lock.h"
#include "os/scheduling.h"
#include "os/thread_state.h"
#include "stop/execs.h"

static futex_word progress;
static atomic_int sleepers, lenders;

uint32_t waiting_progress(void) {
    return progress;
}

/* A sleeper counts itself before the kernel compares `progress`. So either it is seen here, or it
 * does not sleep. */
void waiting_announce_progress(void) {
    progress++;
    if (sleepers > 0) futex_wake_all(&progress);
}

static void sleep_until_progress(uint32_t seen) {
    sleepers++;
    futex_wait(&progress, seen);
    sleepers--;
}

/* The crew runs in the ordinary class, so a real-time thread lends its priority while it sleeps. */
static void sleep_lending_priority(uint32_t seen, int priority) {
    lenders++;
    crew_set_real_time_priority(priority);
    sleep_until_progress(seen);
    if (--lenders > 0) return;
    crew_set_real_time_priority(0);
    /* That may have undone the loan of a thread that has just begun to wait. */
    if (lenders > 0) waiting_announce_progress();
}

static bool help(void) {
    bool was_in_sweeper_code = this_thread.in_sweeper_code;
    this_thread.in_sweeper_code = true;
    bool helped = volunteers_join();
    this_thread.in_sweeper_code = was_in_sweeper_code;
    return helped;
}

void waiting_help_or_sleep(uint32_t seen) {
    int standing = crew_compare_with_caller(),
        priority = scheduling_real_time_priority(THIS_THREAD);
    /* This thread's next slow malloc then replaces the crew. */
    if (standing > 0) this_thread.known_sweeper = 0;
    /* A thread that ranks below the crew would hold up the sweep with its share of a job. */
    if ((standing >= 0 || priority > 0) && help()) return;
    bool was_in_exec = execs_set_state(false);
    priority > 0 ? sleep_lending_priority(seen, priority) : sleep_until_progress(seen);
    execs_set_state(was_in_exec);
}

/* A thread that forks in a signal handler may itself be waiting. It must look again, and it may be
 * counted in `sleepers`, where a count that is too high costs only a needless wake. */
void waiting_reset_in_child(void) {
    progress++;
    lenders = 0;
}
