#include "stop/transfer_call.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "os/thread.h"
#include "stop/stop_signal.h"

static bool sends(long number) {
    return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
           number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_sendfile ||
           number == SYS_pwritev2 || number == SYS_connect;
}

bool is_resumable_transfer(long number) {
    return sends(number) || number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
           number == SYS_recvmsg || number == SYS_accept || number == SYS_accept4 ||
           number == SYS_recvmmsg || number == SYS_splice || number == SYS_getrandom ||
           number == SYS_preadv2;
}

int socket_option(long socket, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    os_call(SYS_getsockopt, socket, SOL_SOCKET, name, (long)&value, (long)&size);
    return value;
}

/* What a call waits for, and until when. */
struct readiness {
    int descriptor;
    short events;
    uint64_t deadline;
};

static struct readiness readiness_for(long number, const long arguments[SYSCALL_ARGUMENTS],
                                      uint64_t began) {
    if (number == SYS_getrandom) return (struct readiness){-1, 0, FOR_EVER};
    bool splices_out = number == SYS_splice && socket_option(arguments[2], SO_TYPE) != 0;
    bool sending = splices_out || sends(number);
    int descriptor = (int)arguments[splices_out ? 2 : 0];
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    os_call(SYS_getsockopt, descriptor, SOL_SOCKET, sending ? SO_SNDTIMEO : SO_RCVTIMEO,
            (long)&timeout, (long)&size);
    struct timespec allowed = {timeout.tv_sec, timeout.tv_usec * (long)NS_PER_US};
    return (struct readiness){descriptor, sending ? POLLOUT : POLLIN,
                              timerisset(&timeout) ? deadline_after(began, allowed) : FOR_EVER};
}

static long timeout_error(long number, long socket) {
    bool goes_on = number == SYS_connect && socket_option(socket, SO_DOMAIN) != AF_UNIX;
    return goes_on ? -EINPROGRESS : -EAGAIN;
}

/* A reset sets the error before it hangs up, under a lock that poll ignores and TCP_INFO takes. */
static long events_once_settled(int socket) {
    char state;
    socklen_t size = sizeof state;
    os_call(SYS_getsockopt, socket, IPPROTO_TCP, TCP_INFO, (long)&state, (long)&size);
    return wait_under_mask(socket, 0, 0, ~STOP_SIGNAL_BIT);
}

/* POLLERR alone can also stand for a message in the error queue. */
static bool is_broken_connection(int socket, long events) {
    if (events <= 0 || !(events & POLLERR)) return false;
    if (!(events & POLLHUP)) events = events_once_settled(socket);
    return events > 0 && (events & POLLHUP);
}

/* Makes the call, and again for as long as stops fail it. That would start a socket's timeout
 * afresh, and frequent stops would put it off for ever, so the waiting is done beforehand. */
static long call_when_ready(struct transfer *transfer, long number,
                            const long arguments[SYSCALL_ARGUMENTS], struct readiness needed,
                            bool waits) {
    for (;;) {
        /* Also lets a signal that came during the stop interrupt the call, as it would have. */
        long ready = wait_under_mask(needed.descriptor, needed.events, waits ? needed.deadline : 0,
                                     transfer->program_mask);
        if (ready == -EINTR) return ready;
        if (ready == 0 && waits) return timeout_error(number, needed.descriptor);
        /* A call would consume the error, which the kernel keeps for the program's next one. */
        if (transfer->has_moved_data && is_broken_connection(needed.descriptor, ready)) return 0;
        bool is_late = os_now_ns() > needed.deadline;
        thread_restore_signals(transfer->program_mask);
        struct stoppable_result result = stoppable_syscall(number, arguments);
        transfer->stopped = result.stopped;
        if (!result.stopped || result.value != -EINTR) return result.value;
        if (is_late) return timeout_error(number, needed.descriptor);
        waits = needed.deadline != FOR_EVER;
    }
}

/* Whether the call is sure to sleep until its descriptor is ready. sendfile and splice may have
 * nothing left to send. */
static bool would_block(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (number == SYS_getrandom || number == SYS_sendfile || number == SYS_splice) return false;
    long flags = 0;
    if (number == SYS_recvmsg || number == SYS_sendmsg) flags = arguments[2];
    if (number == SYS_recvfrom || number == SYS_sendto || number == SYS_recvmmsg ||
        number == SYS_sendmmsg)
        flags = arguments[3];
    long status = os_call(SYS_fcntl, arguments[0], F_GETFL);
    return !(flags & MSG_DONTWAIT) && status >= 0 && !(status & O_NONBLOCK);
}

/* Goes on with a transfer that has moved some data. Any signal ends such a transfer, but would only
 * restart a new call that has moved none: so this too waits beforehand. */
long transfer_more(struct transfer *transfer, long number,
                   const long arguments[SYSCALL_ARGUMENTS]) {
    transfer->has_moved_data = true;
    return call_when_ready(transfer, number, arguments,
                           readiness_for(number, arguments, os_now_ns()),
                           would_block(number, arguments));
}

long transfer_again(struct transfer *transfer, const struct interrupted_call *call) {
    struct readiness needed = readiness_for(call->number, call->arguments, call->began);
    return call_when_ready(transfer, call->number, call->arguments, needed,
                           needed.deadline != FOR_EVER);
}
