#include "crew/crew.h"

#include "config/options.h"
#include "crew/volunteers.h"
#include "elf/libc.h"
#include "os/gate.h"
#include "os/lock.h"
#include "os/scheduling.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "os/thread_state.h"
#include "space/layout.h"

static struct member {
    pthread_t thread;
    _Atomic int thread_id; /* Only while it is sure to be alive. */
    int finished_thread_id;
    struct span stack; /* Kept for the seat's next thread. */
    void (*run)(unsigned seat);
} members[1 + MOST_HELPERS];

static atomic_uint helpers_running, helpers_wanted, starting;
static _Atomic uint64_t helpers_ns;
/* What the sweeper will have, for as long as it has not run and cannot be asked. */
static atomic_int inherited_share;

/* The job is written before places are offered, and not again until no helper is looking. Taking a
 * place acquires the job, and ceasing to look releases its results. A helper counts itself and then
 * reads `places`; crew_run clears that and then reads the count, so one sees the other. */
static struct {
    crew_job *job;
    void *context;
    atomic_uint places;
    futex_word calls, looking;
    atomic_bool dismissed;
} board;

static void *run_member(void *argument) {
    struct member *member = argument;
    this_thread.is_crew = true;
    member->thread_id = os_thread_id();
    starting--;
    member->run(member - members);
    member->finished_thread_id = atomic_exchange(&member->thread_id, 0);
    /* Whoever sees glibc's count of threads fall, by a relaxed update, must see the crew shrink. */
    atomic_thread_fence(memory_order_release);
    return NULL;
}

bool crew_start_thread(unsigned seat, void (*run)(unsigned seat)) {
    struct member *member = &members[seat];
    if (member->stack.start == 0) {
        size_t size = align_up(SWEEP_STACK_BYTES + libc_stack_overhead(), PAGE_BYTES);
        gate_enter();
        uintptr_t start = (uintptr_t)layout_extend_store(STORE_STACKS, size);
        member->stack = (struct span){start, start + size};
        gate_leave();
        if (start == 0) return false;
    }
    member->run = run;
    if (seat == SWEEPER_SEAT) inherited_share = scheduling_share(THIS_THREAD);
    starting++;
    bool started = thread_start(&member->thread, member->stack, run_member, member);
    if (started)
        scheduling_generalise(member->thread);
    else
        starting--;
    return started;
}

void crew_join_thread(unsigned seat) {
    thread_join(members[seat].thread);
    thread_await_removal(members[seat].finished_thread_id);
}

static bool take_place(void) {
    for (unsigned places = board.places; places > 0;)
        if (atomic_compare_exchange_weak(&board.places, &places, places - 1)) return true;
    return false;
}

void crew_lend_time(crew_job *job, unsigned seat, void *context) {
    uint64_t began = os_thread_time_ns();
    job(seat, context);
    helpers_ns += os_thread_time_ns() - began;
}

uint64_t crew_helpers_time(void) {
    return helpers_ns;
}

static void help(unsigned seat) {
    thread_set_name("ms-helper");
    for (uint32_t calls; calls = board.calls, !board.dismissed; futex_wait(&board.calls, calls)) {
        board.looking++;
        if (take_place()) crew_lend_time(board.job, seat, board.context);
        if (--board.looking == 0) futex_wake_all(&board.looking);
    }
}

void crew_run(crew_job *job, void *context, unsigned workers) {
    unsigned helpers = smaller(workers - 1, options.helpers);
    if (helpers > helpers_wanted) helpers_wanted = helpers;
    helpers = smaller(helpers, helpers_running);
    if (helpers > 0) {
        board.job = job;
        board.context = context;
        board.places = helpers;
        board.calls++;
        futex_wake(&board.calls, (int)helpers);
    }
    job(SWEEPER_SEAT, context);
    board.places = 0;
    for (uint32_t looking; (looking = board.looking) != 0;) futex_wait(&board.looking, looking);
}

void crew_run_with_volunteers(crew_job *job, void *context, unsigned workers) {
    volunteers_offer(job, context);
    crew_run(job, context, workers);
    volunteers_withdraw();
}

bool crew_wants_helpers(void) {
    return helpers_wanted > helpers_running;
}

void crew_start_helpers(void) {
    /* A helper would inherit a low priority, and every sweep would wait for it. */
    bool suitable = crew_wants_helpers() && crew_compare_with_caller() >= 0;
    while (suitable && crew_wants_helpers() && crew_start_thread(helpers_running + 1, help))
        helpers_running++;
    helpers_wanted = helpers_running;
}

void crew_retire_helpers(void) {
    if (helpers_running == 0) return;
    board.dismissed = true;
    board.calls++;
    futex_wake_all(&board.calls);
    for (; helpers_running > 0; helpers_running--) crew_join_thread(helpers_running);
    helpers_wanted = 0;
    board.dismissed = false;
}

bool crew_is_own_thread(void) {
    return this_thread.is_crew;
}

bool crew_has_thread(int thread_id) {
    for (size_t seat = 0; seat < COUNT_OF(members); seat++)
        if (members[seat].thread_id == thread_id) return true;
    return false;
}

size_t crew_size(void) {
    size_t size = 0;
    for (size_t seat = 0; seat < COUNT_OF(members); seat++) size += members[seat].thread_id != 0;
    return size;
}

int crew_compare_with_caller(void) {
    int sweeper = members[SWEEPER_SEAT].thread_id;
    if (sweeper == 0 && starting == 0) return 0;
    int own = scheduling_share(THIS_THREAD);
    int crew = sweeper != 0 ? scheduling_share(sweeper) : inherited_share;
    return own < 0 || crew < 0 ? 0 : own - crew;
}

void crew_set_real_time_priority(int priority) {
    for (size_t seat = 0; seat < COUNT_OF(members); seat++) {
        int thread_id = members[seat].thread_id;
        if (thread_id != 0 &&
            (priority == 0 || priority > scheduling_real_time_priority(thread_id)))
            scheduling_set_real_time_priority(thread_id, priority);
    }
}

bool crew_is_starting(void) {
    return starting > 0;
}

void crew_reset_in_child(void) {
    for (size_t seat = 0; seat < COUNT_OF(members); seat++)
        if (members[seat].thread_id != 0) members[seat].thread_id = 0;
    helpers_running = helpers_wanted = starting = 0;
    board.places = board.looking = 0;
    volunteers_reset_in_child();
    board.dismissed = false;
}
