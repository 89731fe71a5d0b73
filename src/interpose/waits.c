/* Calls that wait for events, time or signals, each with the system call that glibc makes for it.
 */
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

/* A set that was filled by memset includes the stop signal. */
static const sigset_t *without_stop_signal(const sigset_t *set, sigset_t *copy) {
    if (!stops_happen() || set == NULL || !(set->__val[0] & STOP_SIGNAL_BIT)) return set;
    *copy = *set;
    copy->__val[0] &= ~STOP_SIGNAL_BIT;
    return copy;
}
#define WITHOUT_STOP_SIGNAL(set) without_stop_signal(set, &(sigset_t){0})

int __poll_chk(struct pollfd *events, nfds_t count, int timeout, size_t room);
int __ppoll_chk(struct pollfd *events, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t room);

ANNOUNCED(int, poll, 1, SYSCALL_OF_POLL, (struct pollfd * events, nfds_t count, int timeout),
          (events, count, timeout))

ANNOUNCED(int, ppoll, 4, SYS_ppoll,
          (struct pollfd * events, nfds_t count, const struct timespec *timeout,
           const sigset_t *mask),
          (events, count, timeout, WITHOUT_STOP_SIGNAL(mask)))

ANNOUNCED(int, __poll_chk, 1, SYSCALL_OF_POLL,
          (struct pollfd * events, nfds_t count, int timeout, size_t room),
          (events, count, timeout, room))

ANNOUNCED(int, __ppoll_chk, 4, SYS_ppoll,
          (struct pollfd * events, nfds_t count, const struct timespec *timeout,
           const sigset_t *mask, size_t room),
          (events, count, timeout, WITHOUT_STOP_SIGNAL(mask), room))

ANNOUNCED(int, select, 5, SYS_pselect6,
          (int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout),
          (count, reads, writes, errors, timeout))

ANNOUNCED(int, pselect, 6, SYS_pselect6,
          (int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *timeout,
           const sigset_t *mask),
          (count, reads, writes, errors, timeout, WITHOUT_STOP_SIGNAL(mask)))

ANNOUNCED(int, epoll_wait, 2, SYSCALL_OF_EPOLL_WAIT,
          (int poller, struct epoll_event *events, int room, int timeout),
          (poller, events, room, timeout))

ANNOUNCED(int, epoll_pwait, 5, SYS_epoll_pwait,
          (int poller, struct epoll_event *events, int room, int timeout, const sigset_t *mask),
          (poller, events, room, timeout, WITHOUT_STOP_SIGNAL(mask)))

#if __GLIBC_PREREQ(2, 35)
ANNOUNCED(int, epoll_pwait2, 5, SYS_epoll_pwait2,
          (int poller, struct epoll_event *events, int room, const struct timespec *timeout,
           const sigset_t *mask),
          (poller, events, room, timeout, WITHOUT_STOP_SIGNAL(mask)))
#endif

ANNOUNCED_AS(int, nanosleep, 2, SYS_clock_nanosleep, CLOCK_REALTIME,
             (const struct timespec *duration, struct timespec *left), (duration, left))

ANNOUNCED(int, clock_nanosleep, 4, SYS_clock_nanosleep,
          (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
          (clock, flags, time, left))

ANNOUNCED_AS(int, usleep, 0, SYS_clock_nanosleep, CLOCK_REALTIME, (useconds_t microseconds),
             (microseconds))

ANNOUNCED_AS(unsigned, sleep, 0, SYS_clock_nanosleep, CLOCK_REALTIME, (unsigned seconds), (seconds))

ANNOUNCED_AS(int, thrd_sleep, 2, SYS_clock_nanosleep, CLOCK_REALTIME,
             (const struct timespec *duration, struct timespec *left), (duration, left))

ANNOUNCED_AS(int, pause, 0, SYSCALL_OF_PAUSE, 0, (void), ())

/* A semaphore starts with its futex word. */
ANNOUNCED(int, sem_timedwait, 2, SYS_futex, (sem_t * semaphore, const struct timespec *deadline),
          (semaphore, deadline))

ANNOUNCED(int, sem_clockwait, 3, SYS_futex,
          (sem_t * semaphore, clockid_t clock, const struct timespec *deadline),
          (semaphore, clock, deadline))

ANNOUNCED(int, sigsuspend, 1, SYS_rt_sigsuspend, (const sigset_t *mask),
          (WITHOUT_STOP_SIGNAL(mask)))

ANNOUNCED(int, sigtimedwait, 3, SYS_rt_sigtimedwait,
          (const sigset_t *set, siginfo_t *information, const struct timespec *timeout),
          (WITHOUT_STOP_SIGNAL(set), information, timeout))

ANNOUNCED(int, sigwaitinfo, 2, SYS_rt_sigtimedwait, (const sigset_t *set, siginfo_t *information),
          (WITHOUT_STOP_SIGNAL(set), information))

ANNOUNCED(ssize_t, msgrcv, 2, SYS_msgrcv,
          (int queue, void *message, size_t room, long type, int flags),
          (queue, message, room, type, flags))

ANNOUNCED(int, msgsnd, 2, SYS_msgsnd, (int queue, const void *message, size_t size, int flags),
          (queue, message, size, flags))

ANNOUNCED(int, semtimedop, 4, SYS_semtimedop,
          (int set, struct sembuf *operations, size_t count, const struct timespec *timeout),
          (set, operations, count, timeout))

ANNOUNCED(int, semop, 2, SYS_semtimedop, (int set, struct sembuf *operations, size_t count),
          (set, operations, count))

ANNOUNCED(int, sigwait, 2, SYS_rt_sigtimedwait, (const sigset_t *set, int *number),
          (WITHOUT_STOP_SIGNAL(set), number))
