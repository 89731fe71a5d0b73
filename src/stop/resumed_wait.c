#include "stop/resumed_wait.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "os/sandbox.h"
#include "os/thread.h"
#include "stop/stop_signal.h"

#define FOR_EVER UINT64_MAX

enum { ABSENT = -1 };
enum unit { MILLISECONDS, TIMESPEC, TIMEVAL };

/* For each call, the positions of its timeout, time-left and signal mask arguments. */
static const struct wait {
    short number;
    signed char timeout, time_left, mask;
    enum unit unit;
} waits[] = {
    {SYS_poll, 2, ABSENT, ABSENT, MILLISECONDS},
    {SYS_ppoll, 2, 2, 3, TIMESPEC},
    {SYS_select, 4, 4, ABSENT, TIMEVAL},
    {SYS_pselect6, 4, 4, ABSENT, TIMESPEC},
    {SYS_epoll_wait, 3, ABSENT, ABSENT, MILLISECONDS},
    {SYS_epoll_pwait, 3, ABSENT, 4, MILLISECONDS},
    {SYS_epoll_pwait2, 3, ABSENT, 4, TIMESPEC},
    {SYS_nanosleep, 0, 1, ABSENT, TIMESPEC},
    {SYS_clock_nanosleep, 2, 3, ABSENT, TIMESPEC},
    {SYS_rt_sigtimedwait, 2, ABSENT, ABSENT, TIMESPEC},
    {SYS_futex, 3, ABSENT, ABSENT, TIMESPEC},
    {SYS_semtimedop, 3, ABSENT, ABSENT, TIMESPEC},
    {SYS_io_getevents, 4, ABSENT, ABSENT, TIMESPEC},
    {SYS_rt_sigsuspend, ABSENT, ABSENT, 0, TIMESPEC},
    {SYS_pause, ABSENT, ABSENT, ABSENT, TIMESPEC},
    {SYS_semop, ABSENT, ABSENT, ABSENT, TIMESPEC},
    {SYS_msgrcv, ABSENT, ABSENT, ABSENT, TIMESPEC},
    {SYS_msgsnd, ABSENT, ABSENT, ABSENT, TIMESPEC},
};

struct call {
    long number, arguments[SYSCALL_ARGUMENTS];
};

struct resumption {
    const struct wait *wait;
    struct call call;
    uint64_t deadline, program_mask;
    struct timespec left;
    struct timeval left_as_timeval;
    struct {
        const uint64_t *mask;
        size_t size;
    } select_mask;
};

static const struct wait *find_wait(long number) {
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i].number == number) return &waits[i];
    return NULL;
}

bool is_resumable_wait(long number) {
    return find_wait(number) != NULL;
}

static bool is_sleep(const struct call *call) {
    return call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep;
}

/* An absolute timeout needs no adjusting. Nor can we count the time of a CPU clock. */
static bool has_relative_timeout(const struct wait *wait, const long *arguments) {
    if (wait->number == SYS_futex) return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
    if (wait->number != SYS_clock_nanosleep) return wait->timeout != ABSENT;
    int clock = (int)arguments[0];
    return !(arguments[1] & TIMER_ABSTIME) && clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID;
}

static uint64_t deadline_of(const struct wait *wait, const long *arguments) {
    const uint64_t a_century_s = UINT64_C(100) * 365 * 24 * 3600;
    if (!has_relative_timeout(wait, arguments)) return FOR_EVER;
    long timeout = arguments[wait->timeout];
    if (wait->unit == MILLISECONDS)
        return (int)timeout < 0 ? FOR_EVER : os_now_ns() + (int)timeout * NS_PER_MS;
    const long *seconds_then_parts = (const long *)timeout;
    if (timeout < (long)PAGE_BYTES || (uint64_t)seconds_then_parts[0] > a_century_s)
        return FOR_EVER;
    return os_now_ns() + seconds_then_parts[0] * NS_PER_S +
           seconds_then_parts[1] * (wait->unit == TIMEVAL ? NS_PER_US : 1);
}

/* Returns the timeout argument that stands for what is left. */
static long update_time_left(struct resumption *state) {
    uint64_t left = state->deadline - smaller(os_now_ns(), state->deadline);
    state->left = (struct timespec){(time_t)(left / NS_PER_S), (long)(left % NS_PER_S)};
    uint64_t microseconds = (left + NS_PER_US - 1) / NS_PER_US, per_second = NS_PER_S / NS_PER_US;
    state->left_as_timeval =
        (struct timeval){(time_t)(microseconds / per_second), (long)(microseconds % per_second)};
    if (state->wait->unit == MILLISECONDS) return (long)((left + NS_PER_MS - 1) / NS_PER_MS);
    return state->wait->unit == TIMEVAL ? (long)&state->left_as_timeval : (long)&state->left;
}

/* Rewrites the call to a form that installs the program's mask only while it waits. Returns false
 * if there is none. */
static bool with_mask(struct resumption *state, struct call *call) {
    const struct wait *wait = state->wait;
    const long mask = (long)&state->program_mask, size = sizeof state->program_mask;
    const long timeout = state->deadline != FOR_EVER ? (long)&state->left : 0;
    long *arguments = call->arguments;
    if (call->number == SYS_poll) {
        *call = (struct call){SYS_ppoll, {arguments[0], arguments[1], timeout, mask, size}};
    } else if (call->number == SYS_pause || (is_sleep(call) && timeout != 0)) {
        *call = (struct call){SYS_ppoll, {0, 0, timeout, mask, size}};
    } else if (call->number == SYS_epoll_wait) {
        *call = (struct call){SYS_epoll_pwait,
                              {arguments[0], arguments[1], arguments[2], arguments[3], mask, size}};
    } else if (call->number == SYS_pselect6) {
        state->select_mask.mask = &state->program_mask;
        state->select_mask.size = size;
        if (arguments[5] == 0 || *(const long *)arguments[5] == 0)
            arguments[5] = (long)&state->select_mask;
    } else if (wait->mask == ABSENT) {
        return false;
    } else if (arguments[wait->mask] == 0) {
        arguments[wait->mask] = mask;
        arguments[wait->mask + 1] = size;
    }
    return call->number == state->call.number || sandbox_permits(call->number, call->arguments);
}

long wait_under_mask(int descriptor, short events, const struct timespec *timeout, uint64_t mask) {
    struct pollfd polled = {descriptor, events, 0};
    struct timespec left = timeout != NULL ? *timeout : (struct timespec){0};
    const long arguments[SYSCALL_ARGUMENTS] = {(long)&polled, 1, timeout != NULL ? (long)&left : 0,
                                               (long)&mask, sizeof mask};
    if (!sandbox_permits(SYS_ppoll, arguments)) return -EPERM;
    return stoppable_syscall(SYS_ppoll, arguments).value;
}

/* Call with all signals blocked. They are blocked again if the result is RESULT_STOPPED. */
static long wait_again(struct resumption *state) {
    if (state->deadline != FOR_EVER)
        state->call.arguments[state->wait->timeout] = update_time_left(state);
    struct call masked = state->call;
    if (with_mask(state, &masked)) return stoppable_syscall(masked.number, masked.arguments).value;
    /* Lets a signal that came during the stop interrupt the call, as it would have. */
    long result = wait_under_mask(-1, 0, &(struct timespec){0}, state->program_mask);
    if (result == -EINTR || result == RESULT_STOPPED) return result;
    thread_restore_signals(state->program_mask);
    return stoppable_syscall(state->call.number, state->call.arguments).value;
}

long resumed_wait(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    const struct wait *wait = find_wait(number);
    uint64_t deadline = deadline_of(wait, arguments);
    struct stoppable_result first = stoppable_syscall(number, arguments);
    if (first.value != RESULT_STOPPED) return first.value;

    struct resumption state = {wait, {number, {0}}, deadline, .program_mask = first.program_mask};
    memcpy(state.call.arguments, arguments, sizeof state.call.arguments);
    /* On a CPU clock, the kernel's own count of what is left is the next timeout. */
    if (number == SYS_clock_nanosleep && deadline == FOR_EVER && !(arguments[1] & TIMER_ABSTIME) &&
        arguments[3] != 0)
        state.call.arguments[2] = arguments[3];
    long result;
    while ((result = wait_again(&state)) == RESULT_STOPPED) continue;
    thread_restore_signals(state.program_mask);

    if (deadline != FOR_EVER && wait->time_left != ABSENT && arguments[wait->time_left] != 0 &&
        (result == -EINTR || !is_sleep(&state.call))) {
        update_time_left(&state);
        memcpy((void *)arguments[wait->time_left],
               wait->unit == TIMEVAL ? (void *)&state.left_as_timeval : &state.left,
               sizeof state.left);
    }
    return result;
}
