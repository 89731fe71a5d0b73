#include "interpose/registrations.h"

#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

#include "barrier/barrier.h"
#include "interpose/blocking.h"
#include "interpose/descriptors.h"
#include "registry/epoll.h"
#include "registry/timers.h"

/* The data is read first: once the kernel has it, another thread may free the event. */
static long control_poller(system_call *call, const long arguments[SYSCALL_ARGUMENTS]) {
    int poller = (int)arguments[0], operation = (int)arguments[1], descriptor = (int)arguments[2];
    bool adds = operation != EPOLL_CTL_DEL;
    const struct epoll_event *event = (const struct epoll_event *)arguments[3];
    volatile uintptr_t added = 0, removed = 0;
    if (adds && heap_size() != 0 && argument_is_readable(event, sizeof *event))
        added = event->data.u64;
    barrier_mark_word(added);
    if (operation != EPOLL_CTL_ADD) epoll_begin_removal(poller, descriptor, &removed);
    long result = call(SYS_epoll_ctl, arguments);
    if (result == 0 && adds) epoll_record(poller, descriptor, added);
    added = 0;
    epoll_end_removal(&removed, result == 0);
    return result;
}

static long note_poller(long result) {
    if (result >= 0) epoll_note_poller((int)result);
    return result;
}

/* glibc's name for a timer that sends signals starts with the kernel's. For one that starts
 * threads, glibc keeps the value in the heap. */
static long create_timer(system_call *call, const long arguments[SYSCALL_ARGUMENTS]) {
    long result = call(SYS_timer_create, arguments);
    const struct sigevent *event = (const struct sigevent *)arguments[1];
    if (result != 0 || event == NULL ||
        (event->sigev_notify != SIGEV_SIGNAL && event->sigev_notify != SIGEV_THREAD_ID))
        return result;
    uint32_t timer = *(const uint32_t *)arguments[2];
    if (timers_record(timer, (uintptr_t)event->sigev_value.sival_ptr)) return 0;
    os_syscall_unchecked(SYS_timer_delete, (const long[SYSCALL_ARGUMENTS]){timer});
    return with_errno(-ENOMEM);
}

static long delete_timer(system_call *call, const long arguments[SYSCALL_ARGUMENTS]) {
    _Atomic uint64_t *slot = timers_find(arguments[0]);
    long result = call(SYS_timer_delete, arguments);
    if (result == 0 && slot != NULL) timers_release(slot);
    return result;
}

bool is_registration(long number) {
    /* clang-format off */
    switch (number) {
    case SYS_epoll_ctl: case SYS_epoll_create: case SYS_epoll_create1: case SYS_timer_create:
    case SYS_timer_delete: case SYS_dup: case SYS_dup2: case SYS_dup3: case SYS_fcntl:
        return true;
    default:
        return false;
    }
    /* clang-format on */
}

long call_registering(system_call *call, long number, const long arguments[SYSCALL_ARGUMENTS]) {
    switch (number) {
    case SYS_epoll_ctl:
        return control_poller(call, arguments);
    case SYS_timer_create:
        return create_timer(call, arguments);
    case SYS_timer_delete:
        return delete_timer(call, arguments);
    case SYS_epoll_create:
    case SYS_epoll_create1:
        return note_poller(call(number, arguments));
    case SYS_fcntl:
        return descriptors_note_control(arguments[0], (int)arguments[1], call(number, arguments));
    default:
        return descriptors_note_duplicate(arguments[0], call(number, arguments));
    }
}

static long call_libc(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (number == SYS_timer_delete) return NEXT_DEFINITION(timer_delete)((timer_t)arguments[0]);
    if (number == SYS_timer_create)
        return NEXT_DEFINITION(timer_create)(
            (clockid_t)arguments[0], (struct sigevent *)arguments[1], (timer_t *)arguments[2]);
    return NEXT_DEFINITION(epoll_ctl)((int)arguments[0], (int)arguments[1], (int)arguments[2],
                                      (struct epoll_event *)arguments[3]);
}

EXPORT int epoll_ctl(int poller, int operation, int descriptor, struct epoll_event *event) {
    return (int)control_poller(
        call_libc, (const long[SYSCALL_ARGUMENTS]){poller, operation, descriptor, (long)event});
}

int registering_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    return (int)create_timer(call_libc,
                             (const long[SYSCALL_ARGUMENTS]){clock, (long)event, (long)timer});
}

int registering_timer_delete(timer_t timer) {
    return (int)delete_timer(call_libc, (const long[SYSCALL_ARGUMENTS]){(long)timer});
}

EXPORT int epoll_create(int size) {
    return (int)note_poller(NEXT_DEFINITION(epoll_create)(size));
}

EXPORT int epoll_create1(int flags) {
    return (int)note_poller(NEXT_DEFINITION(epoll_create1)(flags));
}
