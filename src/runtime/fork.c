#include "runtime/fork.h"

#include <pthread.h>
#include <sys/single_threaded.h>

#include "barrier/barrier.h"
#include "crew/crew.h"
#include "heap/slab.h"
#include "os/gate.h"
#include "os/sandbox.h"
#include "os/thread_state.h"
#include "pacing/pacing.h"
#include "proc/new_mappings.h"
#include "proc/residency.h"
#include "quarantine/list.h"
#include "registry/copies.h"
#include "registry/epoll.h"
#include "registry/shared_pages.h"
#include "runtime/runtime.h"
#include "space/pages.h"
#include "stop/world.h"
#include "sweep/cycle.h"
#include "sweep/sweeper.h"

void fork_repair_child(bool glibc_knows) {
    sandbox_reset_in_child();
    sweeper_reset_in_child(glibc_knows);
    crew_reset_in_child();
    world_reset_in_child();
    cycle_reset_in_child();
    pacing_reset_in_child();
    barrier_reset_in_child();
    registry_reset_in_child();
    new_mappings_reset_in_child();
    residency_note_fork();
    slabs_reset_in_child();
    pages_reset_in_child();
    layout_reset_in_child();
}

/* As when a signal handler forks. The fork then cannot wait for the work that it interrupted. */
static bool interrupts_us(void) {
    return gate_is_entered() || this_thread.closes_gate || crew_is_own_thread();
}

enum fork_preparation fork_begin_bare(void) {
    if (runtime_state != RUNTIME_READY) return FORK_UNPREPARED;
    shared_pages_before_fork();
    copies_begin_spawn();
    if (interrupts_us()) {
        gate_exclude_sweeper();
        return FORK_EXCLUDED_SWEEPER;
    }
    this_thread.closes_gate = true;
    cycle_hold_updates();
    gate_close();
    return FORK_CLOSED_GATE;
}

static void end_fork(enum fork_preparation preparation, bool in_child, bool glibc_knows) {
    if (preparation == FORK_UNPREPARED) return;
    in_child ? fork_repair_child(glibc_knows) : epoll_note_fork();
    shared_pages_after_fork();
    copies_end_spawn();
    if (preparation == FORK_EXCLUDED_SWEEPER) {
        gate_admit_sweeper(in_child);
        return;
    }
    if (in_child) quarantine_discount_inherited();
    in_child ? gate_open_in_child() : gate_open();
    if (!in_child) cycle_allow_updates();
    this_thread.closes_gate = false;
}

void fork_end_bare(enum fork_preparation preparation, bool in_child) {
    end_fork(preparation, in_child, false);
}

/* glibc's recursive lock on its list of streams. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/* fork takes that lock after its handlers, but whoever holds it may be waiting for a thread that
 * is in malloc. So it must come before our gate, as it comes before glibc's own malloc locks. */
static void before_fork(void) {
    this_thread.fork_depth++;
    this_thread.fork_interrupts_us = interrupts_us();
    this_thread.holds_stream_list = !__libc_single_threaded && !this_thread.fork_interrupts_us;
    if (this_thread.holds_stream_list) _IO_list_lock();
    this_thread.fork_preparation = fork_begin_bare();
}

static void after_fork_in_parent(void) {
    end_fork(this_thread.fork_preparation, false, true);
    if (this_thread.holds_stream_list) _IO_list_unlock();
    this_thread.fork_depth--;
}

static void after_fork_in_child(void) {
    end_fork(this_thread.fork_preparation, true, true);
    if (this_thread.holds_stream_list) _IO_list_resetlock();
    this_thread.fork_depth--;
}

void fork_hooks_start(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
