/* Resumes the waits for events, time and signals that a stop failed. */
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "os/sandbox.h"
#include "os/thread.h"
#include "stop/resumed.h"
#include "stop/stop_signal.h"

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
    {SYS_io_pgetevents, 4, ABSENT, ABSENT, TIMESPEC},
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
    } indirect_mask;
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

static bool counts_cpu_time(long number, const long *arguments) {
    int clock = (int)arguments[0];
    return number == SYS_clock_nanosleep && (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID);
}

static bool has_relative_timeout(const struct wait *wait, const long *arguments) {
    if (wait->timeout == ABSENT) return false;
    if (wait->unit == MILLISECONDS) return (int)arguments[wait->timeout] >= 0;
    if (arguments[wait->timeout] == 0) return false;
    if (wait->number == SYS_futex) return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
    return wait->number != SYS_clock_nanosleep || !(arguments[1] & TIMER_ABSTIME);
}

/* Their last argument, if any, points to the mask's address and size. */
static bool has_indirect_mask(long number) {
    return number == SYS_pselect6 || number == SYS_io_pgetevents;
}

static bool has_own_mask(const struct wait *wait, const long *arguments) {
    if (has_indirect_mask(wait->number))
        return arguments[5] != 0 && *(const long *)arguments[5] != 0;
    return wait->mask != ABSENT && arguments[wait->mask] != 0;
}

bool wait_can_start_afresh(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    const struct wait *wait = find_wait(number);
    return wait != NULL && !has_relative_timeout(wait, arguments) && !has_own_mask(wait, arguments);
}

uint64_t deadline_after(uint64_t start, struct timespec timeout) {
    const uint64_t a_century_s = UINT64_C(100) * 365 * 24 * 3600;
    if ((uint64_t)timeout.tv_sec > a_century_s) return FOR_EVER;
    return start + timeout.tv_sec * NS_PER_S + timeout.tv_nsec;
}

struct timespec time_until(uint64_t deadline) {
    uint64_t left = deadline - smaller(os_now_ns(), deadline);
    return (struct timespec){(time_t)(left / NS_PER_S), (long)(left % NS_PER_S)};
}

static bool reports_time_left(const struct wait *wait, const long *arguments) {
    return wait->time_left != ABSENT && arguments[wait->time_left] != 0;
}

/* Where the kernel has reported the time that is left, it may have overwritten the timeout. */
static uint64_t deadline_of(const struct wait *wait, const struct interrupted_call *call) {
    const long *arguments = call->arguments;
    if (!has_relative_timeout(wait, arguments) || counts_cpu_time(call->number, arguments))
        return FOR_EVER;
    if (wait->unit == MILLISECONDS) return call->began + (int)arguments[wait->timeout] * NS_PER_MS;
    bool reported = reports_time_left(wait, arguments);
    struct timespec timeout;
    memcpy(&timeout, (void *)arguments[reported ? wait->time_left : wait->timeout], sizeof timeout);
    if (wait->unit == TIMEVAL) timeout.tv_nsec *= NS_PER_US;
    return deadline_after(reported ? call->interrupted : call->began, timeout);
}

/* Returns the timeout argument that stands for what is left. */
static long update_time_left(struct resumption *state) {
    state->left = time_until(state->deadline);
    uint64_t left = deadline_after(0, state->left);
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
    if (has_own_mask(wait, arguments)) return true;
    if (call->number == SYS_poll) {
        *call = (struct call){SYS_ppoll, {arguments[0], arguments[1], timeout, mask, size}};
    } else if (call->number == SYS_pause || (is_sleep(call) && timeout != 0)) {
        *call = (struct call){SYS_ppoll, {0, 0, timeout, mask, size}};
    } else if (call->number == SYS_epoll_wait) {
        *call = (struct call){SYS_epoll_pwait,
                              {arguments[0], arguments[1], arguments[2], arguments[3], mask, size}};
    } else if (has_indirect_mask(call->number)) {
        state->indirect_mask.mask = &state->program_mask;
        state->indirect_mask.size = size;
        arguments[5] = (long)&state->indirect_mask;
    } else if (wait->mask == ABSENT) {
        return false;
    } else {
        arguments[wait->mask] = mask;
        arguments[wait->mask + 1] = size;
    }
    return call->number == state->call.number || sandbox_permits(call->number, call->arguments);
}

static bool was_stopped(struct stoppable_result result) {
    return result.stopped && result.value == -EINTR;
}

long wait_under_mask(int descriptor, short events, uint64_t deadline, uint64_t mask) {
    struct pollfd polled = {descriptor, events, 0};
    struct timespec left;
    const long arguments[SYSCALL_ARGUMENTS] = {
        (long)&polled, 1, deadline != FOR_EVER ? (long)&left : 0, (long)&mask, sizeof mask};
    if (!sandbox_permits(SYS_ppoll, arguments)) return -EPERM;
    struct stoppable_result result;
    do left = time_until(deadline);
    while (was_stopped(result = stoppable_syscall(SYS_ppoll, arguments)));
    return result.value > 0 ? polled.revents : result.value;
}

static bool is_epoll(long number) {
    return number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
}

/* An ignored signal is queued if it comes while we have it blocked. epoll would then fail on
 * unblocking it, and ppoll does not: so ppoll waits, and epoll only collects. Returns false if a
 * filter forbids that. */
static bool poll_then_collect(const struct resumption *state, long *result) {
    static const struct timespec no_time;
    const long *arguments = state->call.arguments;
    uint64_t mask = state->program_mask;
    if (has_own_mask(state->wait, arguments))
        memcpy(&mask, (const void *)arguments[state->wait->mask], sizeof mask);
    const long timeout = state->wait->unit == TIMESPEC ? (long)&no_time : 0;
    const long collecting[SYSCALL_ARGUMENTS] = {
        arguments[0], arguments[1], arguments[2], timeout, 0, arguments[5]};
    do {
        *result = wait_under_mask((int)arguments[0], POLLIN, state->deadline, mask);
        if (*result <= 0) return *result == 0 || *result == -EINTR;
        *result = stoppable_syscall(state->call.number, collecting).value;
    } while (*result == 0);
    return true;
}

/* Call with all signals blocked. They are blocked again if a stop ends the call. */
static struct stoppable_result wait_again(struct resumption *state) {
    if (state->deadline != FOR_EVER)
        state->call.arguments[state->wait->timeout] = update_time_left(state);
    struct call masked = state->call;
    bool is_masked = with_mask(state, &masked);
    long collected;
    if (is_epoll(state->call.number) && poll_then_collect(state, &collected))
        return (struct stoppable_result){collected, false};
    /* Lets a signal that came during the stop interrupt the call, as it would have. */
    if (!is_masked && wait_under_mask(-1, 0, 0, state->program_mask) == -EINTR)
        return (struct stoppable_result){-EINTR, false};
    if (is_masked) return stoppable_syscall(masked.number, masked.arguments);
    /* Since glibc 2.41, a cancellation that came just before a call of ours would not end it. */
    if (!FRAME_HAS_ROOM_FOR_MARK &&
        wait_can_start_afresh(state->call.number, state->call.arguments))
        return (struct stoppable_result){CALL_AGAIN, false};
    thread_restore_signals(state->program_mask);
    return stoppable_syscall(state->call.number, state->call.arguments);
}

static void report_time_left(struct resumption *state, void *place) {
    update_time_left(state);
    /* The kernel puts up with a timeout in read-only memory, so it is asked to write first. */
    if (os_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)place) != -EFAULT)
        memcpy(place, state->wait->unit == TIMEVAL ? (void *)&state->left_as_timeval : &state->left,
               sizeof state->left);
}

long resume_wait(const struct interrupted_call *call) {
    const struct wait *wait = find_wait(call->number);
    struct resumption state = {
        wait, {call->number, {0}}, deadline_of(wait, call), .program_mask = call->program_mask};
    long *arguments = memcpy(state.call.arguments, call->arguments, sizeof call->arguments);
    /* On a CPU clock, the kernel's own count of what is left is the next timeout. */
    if (counts_cpu_time(call->number, arguments) && has_relative_timeout(wait, arguments)) {
        if (arguments[3] == 0)
            arguments[3] = (long)memcpy(&state.left, (void *)arguments[2], sizeof state.left);
        arguments[2] = arguments[3];
    }
    struct stoppable_result result;
    while (was_stopped(result = wait_again(&state))) continue;
    if (state.deadline != FOR_EVER && reports_time_left(wait, call->arguments) &&
        (result.value == -EINTR || !is_sleep(&state.call)))
        report_time_left(&state, (void *)call->arguments[wait->time_left]);
    return result.value;
}
