/* Calls that wait for events, time or signals. The system calls are the ones that glibc would make,
 * which is what seccomp filters are written for. */
#undef _FORTIFY_SOURCE
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <threads.h>
#include <unistd.h>

#include "interpose/blocking.h"
#include "stop/stop_signal.h"

#define MASK_BYTES sizeof(uint64_t)
/* A copy of the set without the stop signal, which a set filled by memset would include. */
#define WITHOUT_STOP_SIGNAL(set)                                                                   \
    ((set) != NULL ? (long)&(uint64_t){(set)->__val[0] & ~(UINT64_C(1) << (STOP_SIGNAL - 1))} : 0)
/* The kernel writes to these timeouts, and libc promises that it will not. */
#define COPY_OF(timeout)                                                                           \
    ((timeout) != NULL ? (long)&(struct timespec){(timeout)->tv_sec, (timeout)->tv_nsec} : 0)

int __poll_chk(struct pollfd *events, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *events, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t room);
_Noreturn void __chk_fail(void);

BLOCKING(int, poll, 1, (struct pollfd * events, nfds_t count, int timeout)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(poll, events, count, timeout);
    return BLOCK_IN(SYS_poll, (long)events, count, timeout);
}

BLOCKING(int, ppoll, 4,
         (struct pollfd * events, nfds_t count, const struct timespec *timeout,
          const sigset_t *mask)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(ppoll, events, count, timeout, mask);
    return BLOCK_IN(SYS_ppoll, (long)events, count, COPY_OF(timeout), WITHOUT_STOP_SIGNAL(mask),
                    MASK_BYTES);
}

BLOCKING(int, __poll_chk, 1, (struct pollfd * events, nfds_t count, int timeout, size_t room)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(__poll_chk, events, count, timeout, room);
    if (room / sizeof *events < count) __chk_fail();
    return BLOCK_IN(SYS_poll, (long)events, count, timeout);
}

BLOCKING(int, __ppoll_chk, 4,
         (struct pollfd * events, nfds_t count, const struct timespec *timeout,
          const sigset_t *mask, size_t room)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(__ppoll_chk, events, count, timeout, mask, room);
    if (room / sizeof *events < count) __chk_fail();
    return BLOCK_IN(SYS_ppoll, (long)events, count, COPY_OF(timeout), WITHOUT_STOP_SIGNAL(mask),
                    MASK_BYTES);
}

BLOCKING(int, select, 5,
         (int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout)) {
    const long us_per_s = NS_PER_S / NS_PER_US;
    PASS_ON_UNLESS_STOPS_HAPPEN(select, count, reads, writes, errors, timeout);
    struct timespec left = {0};
    if (timeout != NULL) {
        if (timeout->tv_sec < 0 || timeout->tv_usec < 0) return with_errno(-EINVAL);
        left.tv_sec = smaller((size_t)timeout->tv_sec + timeout->tv_usec / us_per_s, INT64_MAX);
        left.tv_nsec = timeout->tv_usec % us_per_s * NS_PER_US;
    }
    int result = BLOCK_IN(SYS_pselect6, count, (long)reads, (long)writes, (long)errors,
                          timeout != NULL ? (long)&left : 0);
    if (timeout != NULL) *timeout = (struct timeval){left.tv_sec, left.tv_nsec / NS_PER_US};
    return result;
}

BLOCKING(int, pselect, 6,
         (int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *timeout,
          const sigset_t *mask)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(pselect, count, reads, writes, errors, timeout, mask);
    const long mask_and_size[] = {WITHOUT_STOP_SIGNAL(mask), MASK_BYTES};
    return BLOCK_IN(SYS_pselect6, count, (long)reads, (long)writes, (long)errors, COPY_OF(timeout),
                    (long)mask_and_size);
}

BLOCKING(int, epoll_wait, 2, (int poller, struct epoll_event *events, int room, int timeout)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(epoll_wait, poller, events, room, timeout);
    return BLOCK_IN(SYS_epoll_wait, poller, (long)events, room, timeout);
}

BLOCKING(int, epoll_pwait, 5,
         (int poller, struct epoll_event *events, int room, int timeout, const sigset_t *mask)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(epoll_pwait, poller, events, room, timeout, mask);
    return BLOCK_IN(SYS_epoll_pwait, poller, (long)events, room, timeout, WITHOUT_STOP_SIGNAL(mask),
                    MASK_BYTES);
}

#if __GLIBC_PREREQ(2, 35)
BLOCKING(int, epoll_pwait2, 5,
         (int poller, struct epoll_event *events, int room, const struct timespec *timeout,
          const sigset_t *mask)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(epoll_pwait2, poller, events, room, timeout, mask);
    return BLOCK_IN(SYS_epoll_pwait2, poller, (long)events, room, (long)timeout,
                    WITHOUT_STOP_SIGNAL(mask), MASK_BYTES);
}
#endif

static int sleep_for(const struct timespec *duration, struct timespec *left) {
    return BLOCK_IN(SYS_clock_nanosleep, CLOCK_REALTIME, 0, (long)duration, (long)left);
}

BLOCKING(int, nanosleep, 2, (const struct timespec *duration, struct timespec *left)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(nanosleep, duration, left);
    return sleep_for(duration, left);
}

BLOCKING(int, clock_nanosleep, 4,
         (clockid_t clock, int flags, const struct timespec *time, struct timespec *left)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(clock_nanosleep, clock, flags, time, left);
    if (clock == CLOCK_THREAD_CPUTIME_ID) return EINVAL;
    return -cancellable_call(SYS_clock_nanosleep,
                             (const long[SYSCALL_ARGUMENTS]){clock, flags, (long)time, (long)left});
}

BLOCKING(int, usleep, 0, (useconds_t microseconds)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(usleep, microseconds);
    uint64_t duration = microseconds * NS_PER_US;
    return sleep_for(&(struct timespec){duration / NS_PER_S, duration % NS_PER_S}, NULL);
}

BLOCKING(unsigned, sleep, 0, (unsigned seconds)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sleep, seconds);
    struct timespec left = {seconds, 0};
    return sleep_for(&left, &left) == 0 ? 0 : left.tv_sec;
}

BLOCKING(int, thrd_sleep, 2, (const struct timespec *duration, struct timespec *left)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(thrd_sleep, duration, left);
    return sleep_for(duration, left) == 0 ? 0 : errno == EINTR ? -1 : -2;
}

BLOCKING(int, pause, 0, (void)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(pause, );
    return BLOCK_IN(SYS_pause, 0);
}

BLOCKING(int, sigsuspend, 1, (const sigset_t *mask)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sigsuspend, mask);
    return BLOCK_IN(SYS_rt_sigsuspend, WITHOUT_STOP_SIGNAL(mask), MASK_BYTES);
}

static int await_signal(const sigset_t *set, siginfo_t *information,
                        const struct timespec *timeout) {
    int result = BLOCK_IN(SYS_rt_sigtimedwait, WITHOUT_STOP_SIGNAL(set), (long)information,
                          (long)timeout, MASK_BYTES);
    /* As glibc does, report a signal from raise as if it came from kill. */
    if (result > 0 && information != NULL && information->si_code == SI_TKILL)
        information->si_code = SI_USER;
    return result;
}

BLOCKING(int, sigtimedwait, 3,
         (const sigset_t *set, siginfo_t *information, const struct timespec *timeout)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sigtimedwait, set, information, timeout);
    return await_signal(set, information, timeout);
}

BLOCKING(int, sigwaitinfo, 2, (const sigset_t *set, siginfo_t *information)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sigwaitinfo, set, information);
    return await_signal(set, information, NULL);
}

BLOCKING(ssize_t, msgrcv, 2, (int queue, void *message, size_t room, long type, int flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(msgrcv, queue, message, room, type, flags);
    return BLOCK_IN(SYS_msgrcv, queue, (long)message, room, type, flags);
}

BLOCKING(int, msgsnd, 2, (int queue, const void *message, size_t size, int flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(msgsnd, queue, message, size, flags);
    return BLOCK_IN(SYS_msgsnd, queue, (long)message, size, flags);
}

BLOCKING(int, semtimedop, 4,
         (int set, struct sembuf *operations, size_t count, const struct timespec *timeout)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(semtimedop, set, operations, count, timeout);
    return with_errno(
        blocking_call(SYS_semtimedop, (const long[SYSCALL_ARGUMENTS]){set, (long)operations, count,
                                                                      (long)timeout}));
}

BLOCKING(int, semop, 2, (int set, struct sembuf *operations, size_t count)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(semop, set, operations, count);
    return wrap_semtimedop(set, operations, count, NULL);
}

/* For waits whose system call is deep in libc. Their deadline is absolute, so a retry is enough. */
#define RETURN_RETRYING(name, ...)                                                                 \
    int result;                                                                                    \
    do this_thread.stop_cut_call_short = false;                                                    \
    while ((result = NEXT_DEFINITION(name)(__VA_ARGS__)) != 0 && errno == EINTR &&                 \
           this_thread.stop_cut_call_short);                                                       \
    return result

BLOCKING(int, sem_timedwait, 2, (sem_t * semaphore, const struct timespec *deadline)) {
    RETURN_RETRYING(sem_timedwait, semaphore, deadline);
}

BLOCKING(int, sem_clockwait, 3,
         (sem_t * semaphore, clockid_t clock, const struct timespec *deadline)) {
    RETURN_RETRYING(sem_clockwait, semaphore, clock, deadline);
}
