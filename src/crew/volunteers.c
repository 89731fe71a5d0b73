#include "crew/volunteers.h"

#include "arch/cpu.h"
#include "base/bits.h"
#include "config/options.h"
#include "crew/work.h"
#include "os/gate.h"
#include "os/lock.h"
#include "os/thread.h"
#include "os/thread_state.h"
#include "space/layout.h"

/* A shorter job is over by the time that a thread has woken. */
#define LEAST_OFFERED_BYTES MIB

/* A bit for each seat that is taken, and one more while a job is on offer. A seat is taken only
 * while that bit is set, so no volunteer is in a job when a stop of the world begins. Taking a seat
 * acquires the job, and leaving it releases the results to volunteers_withdraw. */
enum { SEAT_BITS = (1 << MOST_VOLUNTEERS) - 1, ON_OFFER = 1 << MOST_VOLUNTEERS };
static futex_word seats;

static void (*wake_waiters)(void);
/* Written only while `seats` is zero. */
static crew_job *offered_job;
static void *offered_context;
/* Each belongs to whoever has the seat. The program's own stack may be small, and is a root. */
static _Atomic uintptr_t stacks[MOST_VOLUNTEERS], lent_stack;

static uintptr_t stack_for(unsigned seat) {
    uintptr_t lent = seat == 0 ? lent_stack : 0;
    return lent != 0 ? lent : stacks[seat];
}

void volunteers_lend_stack(uintptr_t stack) {
    lent_stack = stack;
}

void volunteers_wake_with(void (*wake)(void)) {
    wake_waiters = wake;
}

void volunteers_offer(crew_job *job, void *context) {
    if (wake_waiters == NULL || work_bytes() < LEAST_OFFERED_BYTES) return;
    offered_job = job;
    offered_context = context;
    seats = ON_OFFER;
    wake_waiters();
}

void volunteers_withdraw(void) {
    for (uint32_t taken = atomic_fetch_and(&seats, SEAT_BITS) & SEAT_BITS; taken != 0;
         taken = seats)
        futex_wait(&seats, taken);
}

static bool has_free_seat(uint32_t state) {
    return (state & ON_OFFER) && (state & SEAT_BITS) != SEAT_BITS;
}

/* Before a seat is taken: the sweeper waits for those who have one, and the gate may be closed. */
static void add_stack(void) {
    gate_enter();
    uintptr_t stack = (uintptr_t)layout_extend_store(STORE_STACKS, SWEEP_STACK_BYTES);
    for (unsigned seat = 0; seat < MOST_VOLUNTEERS; seat++)
        if (atomic_compare_exchange_strong(&stacks[seat], &(uintptr_t){0}, stack)) break;
    gate_leave();
}

static bool take_seat(void) {
    for (uint32_t state = seats; has_free_seat(state);) {
        this_thread.volunteer_seat = lowest_bit(~state);
        if (stack_for(this_thread.volunteer_seat) == 0) break;
        if (atomic_compare_exchange_weak(&seats, &state, state | 1U << this_thread.volunteer_seat))
            return true;
    }
    return false;
}

static void do_job(void) {
    crew_lend_time(offered_job, 1 + MOST_HELPERS + this_thread.volunteer_seat, offered_context);
}

static void work_in_seat(unsigned seat) {
    /* The seat may be at a later sweep than the one whose stack this thread saw. */
    uintptr_t stack = stack_for(seat);
    if (stack != 0) cpu_call_on_stack(do_job, stack + SWEEP_STACK_BYTES);
    /* The offer ends too: a job returns only when no work is left to take. */
    atomic_fetch_and(&seats, ~(ON_OFFER | 1U << seat));
    futex_wake_all(&seats);
}

bool volunteers_join(void) {
    uint32_t state = seats;
    if (!has_free_seat(state)) return false;
    if (stack_for(lowest_bit(~state)) == 0) add_stack();
    /* No signal handler may run on our stack, or keep a seat for ever. */
    uint64_t mask = thread_block_signals();
    bool seated = take_seat();
    if (seated) work_in_seat(this_thread.volunteer_seat);
    thread_restore_signals(mask);
    return seated;
}

void volunteers_reset_in_child(void) {
    seats = 0;
    wake_waiters = NULL;
}
