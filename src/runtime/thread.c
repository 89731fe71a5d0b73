#include "runtime/thread.h"

#include <pthread.h>
#include <string.h>

#include "arch/cpu.h"
#include "backend/backend.h"
#include "config/options.h"
#include "crew/crew.h"
#include "heap/cache.h"
#include "heap/usage.h"
#include "minesweeper.h"
#include "os/gate.h"
#include "os/shard.h"
#include "quarantine/buffer.h"
#include "quarantine/list.h"
#include "stop/roster.h"
#include "sweep/cycle.h"
#include "sweep/sweeper.h"

/* glibc frees a few blocks after a thread's destructors have run. A thread that we first meet then
 * would never flush, so one that only frees is not given a buffer at once. */
enum { FREES_BEFORE_BUFFERING = 32 };

static pthread_key_t exit_key;
/* When the last of these exits our threads must go too, or they would keep the process alive. */
static atomic_uint allocating_threads;

static void at_thread_exit(void *unused) {
    (void)unused;
    bool was_allocating = this_thread.phase == PHASE_ALLOCATING;
    this_thread.phase = PHASE_EXITED;
    gate_enter();
    cache_drain();
    buffer_close();
    gate_leave();
    shard_leave();
    usage_settle();
    /* glibc keeps the stack, and this storage with it, for another thread. */
    memset(&this_thread.saved_registers, 0, sizeof this_thread.saved_registers);
    sweeper_consider();
    roster_leave();
    if (was_allocating && --allocating_threads == 0) sweeper_resume(sweeper_suspend());
}

static void recount_in_child(void) {
    allocating_threads = this_thread.phase == PHASE_ALLOCATING;
    shards_reset_in_child();
}

bool thread_hooks_start(void) {
    return pthread_key_create(&exit_key, at_thread_exit) == 0 &&
           pthread_atfork(NULL, NULL, recount_in_child) == 0;
}

static void enter_phase(enum thread_phase next) {
    /* First, because setting a key can allocate. */
    this_thread.phase = next;
    shard_join();
    pthread_setspecific(exit_key, &exit_key);
}

bool thread_note_allocation(void) {
    if (this_thread.phase < PHASE_ALLOCATING && !crew_is_own_thread()) {
        allocating_threads++;
        enter_phase(PHASE_ALLOCATING);
        gate_enter();
        backend_meet_thread();
        gate_leave();
        if (options.needs_stops) roster_join();
    }
    return this_thread.phase == PHASE_ALLOCATING;
}

bool thread_note_free(void) {
    if (this_thread.phase == PHASE_UNKNOWN &&
        ++this_thread.unbuffered_frees > FREES_BEFORE_BUFFERING && !crew_is_own_thread())
        enter_phase(PHASE_FREEING);
    return this_thread.phase == PHASE_FREEING || this_thread.phase == PHASE_ALLOCATING;
}

void thread_settle_counters(void) {
    if (sweeper_reentered()) return;
    usage_settle();
    gate_enter();
    quarantine_publish_all();
    gate_leave();
}

void thread_trim(void) {
    gate_enter();
    cache_drain();
    gate_leave();
    cycle_trim();
}

/* Joining a thread frees blocks, and we may have interrupted a free that is half way through adding
 * to the buffer. So those blocks get a buffer of their own. */
enum suspension thread_suspend_sweeper(void) {
    if (sweeper_reentered()) return NOT_SUSPENDED;
    struct free_buffer interrupted = this_thread.buffer;
    this_thread.buffer = (struct free_buffer){0};
    enum suspension suspension = sweeper_suspend();
    if (this_thread.buffer.batch != NULL || this_thread.buffer.spares != NULL) {
        gate_enter();
        buffer_close();
        gate_leave();
    }
    this_thread.buffer = interrupted;
    return suspension;
}
