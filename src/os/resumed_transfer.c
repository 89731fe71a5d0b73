#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "os/resumed_wait.h"
#include "os/stop_signal.h"
#include "os/thread.h"

static bool sends(long number) {
    return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
           number == SYS_sendmsg || number == SYS_connect;
}

bool is_resumable_transfer(long number) {
    return sends(number) || number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
           number == SYS_recvmsg || number == SYS_accept || number == SYS_accept4;
}

/* Calling again would start the socket's timeout afresh, and frequent stops would put it off for
 * ever. Returns 0 if the time is up. */
static long await_socket(long number, int socket, uint64_t began, uint64_t mask) {
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;
    os_call(SYS_getsockopt, socket, SOL_SOCKET, sends(number) ? SO_SNDTIMEO : SO_RCVTIMEO,
            (long)&timeout, (long)&size);
    uint64_t allowed = timeout.tv_sec * NS_PER_S + timeout.tv_usec * NS_PER_US;
    long result;
    do {
        uint64_t left = allowed - smaller(allowed, os_now_ns() - began);
        struct timespec rest = {(time_t)(left / NS_PER_S), (long)(left % NS_PER_S)};
        result = wait_under_mask(socket, sends(number) ? POLLOUT : POLLIN, &rest, mask);
    } while (result == RESULT_STOPPED);
    return result == 0 && allowed == 0 ? 1 : result;
}

static long transfer_once(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    uint64_t began = os_now_ns();
    for (;;) {
        stop_cut_call_short = false;
        struct stoppable_result result = stoppable_syscall(number, arguments);
        if (result.value != RESULT_STOPPED) return result.value;
        long ready = await_socket(number, (int)arguments[0], began, result.program_mask);
        thread_restore_signals(result.program_mask);
        if (ready == -EINTR) return ready;
        if (ready == 0) return number == SYS_connect ? -EINPROGRESS : -EAGAIN;
    }
}

static bool is_stream(int socket) {
    int type = 0;
    socklen_t size = sizeof type;
    os_call(SYS_getsockopt, socket, SOL_SOCKET, SO_TYPE, (long)&type, (long)&size);
    return type == SOCK_STREAM;
}

/* Moves what is left of the pieces after `done` bytes, one piece at a time, for as long as only
 * stops cut it short. On a descriptor that does not block this just finds it full. */
static long finish(struct iovec const *pieces, size_t count, long done, long number,
                   long descriptor, long flags) {
    size_t skipped = done;
    for (size_t i = 0; i < count; skipped -= pieces[i++].iov_len) {
        while (skipped < pieces[i].iov_len) {
            size_t length = pieces[i].iov_len - skipped;
            long moved =
                transfer_once(number, (const long[SYSCALL_ARGUMENTS]){
                                          descriptor, (long)pieces[i].iov_base + (long)skipped,
                                          (long)length, flags});
            if (moved <= 0) return done;
            done += moved;
            skipped += moved;
            if ((size_t)moved < length && !stop_cut_call_short) return done;
        }
    }
    return done;
}

long resumed_transfer(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    long done = transfer_once(number, arguments), descriptor = arguments[0];
    if (done <= 0 || !stop_cut_call_short) return done;
    const struct iovec whole = {(void *)arguments[1], arguments[2]};
    const struct msghdr *message = (const struct msghdr *)arguments[1];
    switch (number) {
    case SYS_write:
        return finish(&whole, 1, done, SYS_write, descriptor, 0);
    case SYS_writev:
        return finish((const struct iovec *)arguments[1], arguments[2], done, SYS_write, descriptor,
                      0);
    case SYS_sendto:
        return finish(&whole, 1, done, SYS_sendto, descriptor, arguments[3] & ~MSG_FASTOPEN);
    case SYS_sendmsg:
        return finish(message->msg_iov, message->msg_iovlen, done, SYS_sendto, descriptor,
                      arguments[2] & ~MSG_FASTOPEN);
    case SYS_recvfrom:
        if ((arguments[3] & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL || !is_stream((int)descriptor))
            return done;
        return finish(&whole, 1, done, SYS_recvfrom, descriptor, arguments[3]);
    default:
        return done;
    }
}
