/* System calls that the program makes itself, with a value in every register, while stops cut them
 * short. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "arch/aarch64/every_register.h"
#include "signals/stops.h"

enum { LONG_WAIT_MS = 10 * WAIT_MS, LEAST_STOPS = 3 };

static struct timespec span;

/* Prints how many registers changed. Goes on until one call has lasted through several stops. */
static void report(long expected, long number, const long chosen[6]) {
    int changed = 0;
    start_sweeping();
    for (bool was_stopped = false; !was_stopped;) {
        span = (struct timespec){0, LONG_WAIT_MS * 1000000L};
        uint64_t stops = counters().stops;
        struct checked_call call = call_checking_registers(number, chosen);
        was_stopped = !is_protected() || counters().stops >= stops + LEAST_STOPS;
        errno = call.result < 0 ? (int)-call.result : 0;
        CHECK(call.result == expected);
        changed += call.changed_registers;
    }
    printf("%d\n", changed);
}

SCENARIO(ppoll) {
    report(0, SYS_ppoll, (long[6]){0, 0, (long)&span});
}

SCENARIO(pselect6) {
    report(0, SYS_pselect6, (long[6]){0, 0, 0, 0, (long)&span});
}

SCENARIO(clock_nanosleep) {
    report(0, SYS_clock_nanosleep, (long[6]){CLOCK_MONOTONIC, 0, (long)&span});
}

SCENARIO(futex) {
    static int word;
    report(-ETIMEDOUT, SYS_futex, (long[6]){(long)&word, FUTEX_WAIT_PRIVATE, 0, (long)&span});
}

SCENARIO(epoll_pwait) {
    struct epoll_event event;
    report(0, SYS_epoll_pwait, (long[6]){epoll_create1(0), (long)&event, 1, LONG_WAIT_MS});
}

SCENARIO(read_with_timeout) {
    char byte;
    report(-EAGAIN, SYS_read, (long[6]){socket_with_timeout(LONG_WAIT_MS), (long)&byte, 1});
}

static void *drain(void *descriptor) {
    char buffer[16 * KIB];
    while (read(*(int *)descriptor, buffer, sizeof buffer) > 0) usleep(2000);
    return NULL;
}

SCENARIO(long_write) {
    static int ends[2];
    CHECK(pipe(ends) == 0);
    start_thread(drain, ends);
    report(2 * MIB, SYS_write,
           (long[6]){ends[1], (long)map_anonymous(2 * MIB, MAP_PRIVATE), 2 * MIB});
}

/* x16, the carry flag, and the upper half of v31. */
static void change_three_registers(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    saved->regs[16]++;
    saved->pstate ^= 1 << 29;
    ((struct fpsimd_context *)saved->__reserved)->vregs[31] ^= (__uint128_t)1 << 100;
}

/* The control. */
SCENARIO(changed_by_a_handler) {
    struct sigaction action = {.sa_sigaction = change_three_registers, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    ualarm(LONG_WAIT_MS * 1000, 0);
    struct checked_call call = call_checking_registers(SYS_ppoll, (long[6]){0});
    CHECK(call.result == -EINTR);
    printf("%d\n", call.changed_registers);
}
