/* Calls that move data or make connections, and that a stop could fail or cut short. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "interpose/blocking.h"
#include "interpose/descriptors.h"

_Noreturn void __chk_fail(void);
ssize_t __read_chk(int descriptor, void *buffer, size_t size, size_t room);
ssize_t __recv_chk(int socket, void *buffer, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int socket, void *buffer, size_t size, size_t room, int flags,
                       struct sockaddr *peer, socklen_t *peer_size);

BLOCKING(ssize_t, read, 2, (int descriptor, void *buffer, size_t size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(read, descriptor, buffer, size);
    return BLOCK_IN(SYS_read, descriptor, (long)buffer, size);
}

BLOCKING(ssize_t, __read_chk, 2, (int descriptor, void *buffer, size_t size, size_t room)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(__read_chk, descriptor, buffer, size, room);
    if (size > room) __chk_fail();
    return BLOCK_IN(SYS_read, descriptor, (long)buffer, size);
}

BLOCKING(ssize_t, write, 2, (int descriptor, const void *buffer, size_t size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(write, descriptor, buffer, size);
    return BLOCK_IN(SYS_write, descriptor, (long)buffer, size);
}

BLOCKING(ssize_t, readv, 2, (int descriptor, const struct iovec *pieces, int count)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(readv, descriptor, pieces, count);
    return BLOCK_IN(SYS_readv, descriptor, (long)pieces, count);
}

BLOCKING(ssize_t, writev, 2, (int descriptor, const struct iovec *pieces, int count)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(writev, descriptor, pieces, count);
    return BLOCK_IN(SYS_writev, descriptor, (long)pieces, count);
}

BLOCKING(ssize_t, recv, 2, (int socket, void *buffer, size_t size, int flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(recv, socket, buffer, size, flags);
    return BLOCK_IN(SYS_recvfrom, socket, (long)buffer, size, flags);
}

BLOCKING(ssize_t, __recv_chk, 2, (int socket, void *buffer, size_t size, size_t room, int flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(__recv_chk, socket, buffer, size, room, flags);
    if (size > room) __chk_fail();
    return BLOCK_IN(SYS_recvfrom, socket, (long)buffer, size, flags);
}

BLOCKING(ssize_t, recvfrom, 6,
         (int socket, void *buffer, size_t size, int flags, __SOCKADDR_ARG peer,
          socklen_t *peer_size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(recvfrom, socket, buffer, size, flags, peer, peer_size);
    return BLOCK_IN(SYS_recvfrom, socket, (long)buffer, size, flags, (long)peer.__sockaddr__,
                    (long)peer_size);
}

BLOCKING(ssize_t, __recvfrom_chk, 6,
         (int socket, void *buffer, size_t size, size_t room, int flags, struct sockaddr *peer,
          socklen_t *peer_size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(__recvfrom_chk, socket, buffer, size, room, flags, peer, peer_size);
    if (size > room) __chk_fail();
    return BLOCK_IN(SYS_recvfrom, socket, (long)buffer, size, flags, (long)peer, (long)peer_size);
}

static ssize_t call_recvmsg(int socket, struct msghdr *message, int flags) {
    PASS_ON_UNLESS_STOPS_HAPPEN(recvmsg, socket, message, flags);
    return BLOCK_IN(SYS_recvmsg, socket, (long)message, flags);
}

BLOCKING(ssize_t, recvmsg, 2, (int socket, struct msghdr *message, int flags)) {
    ssize_t result = call_recvmsg(socket, message, flags);
    if (result >= 0) descriptors_note_message(message);
    return result;
}

BLOCKING(ssize_t, send, 2, (int socket, const void *buffer, size_t size, int flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(send, socket, buffer, size, flags);
    return BLOCK_IN(SYS_sendto, socket, (long)buffer, size, flags);
}

BLOCKING(ssize_t, sendto, 5,
         (int socket, const void *buffer, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
          socklen_t peer_size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sendto, socket, buffer, size, flags, peer, peer_size);
    return BLOCK_IN(SYS_sendto, socket, (long)buffer, size, flags, (long)peer.__sockaddr__,
                    peer_size);
}

BLOCKING(ssize_t, sendmsg, 2, (int socket, const struct msghdr *message, int flags)) {
    descriptors_note_message(message);
    PASS_ON_UNLESS_STOPS_HAPPEN(sendmsg, socket, message, flags);
    return BLOCK_IN(SYS_sendmsg, socket, (long)message, flags);
}

static int call_recvmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags,
                         struct timespec *timeout) {
    PASS_ON_UNLESS_STOPS_HAPPEN(recvmmsg, socket, messages, count, flags, timeout);
    return BLOCK_IN(SYS_recvmmsg, socket, (long)messages, count, flags, (long)timeout);
}

BLOCKING(int, recvmmsg, 5,
         (int socket, struct mmsghdr *messages, unsigned count, int flags,
          struct timespec *timeout)) {
    int received = call_recvmmsg(socket, messages, count, flags, timeout);
    if (received > 0) descriptors_note_messages(messages, received);
    return received;
}

BLOCKING(int, sendmmsg, 2, (int socket, struct mmsghdr *messages, unsigned count, int flags)) {
    descriptors_note_messages(messages, count);
    PASS_ON_UNLESS_STOPS_HAPPEN(sendmmsg, socket, messages, count, flags);
    return BLOCK_IN(SYS_sendmmsg, socket, (long)messages, count, flags);
}

/* Not a cancellation point. */
static ssize_t send_file(int to, int from, off_t *offset, size_t size) {
    return with_errno(
        blocking_call(SYS_sendfile, (const long[SYSCALL_ARGUMENTS]){to, from, (long)offset, size}));
}

BLOCKING(ssize_t, sendfile, 3, (int to, int from, off_t *offset, size_t size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sendfile, to, from, offset, size);
    return send_file(to, from, offset, size);
}

BLOCKING(ssize_t, sendfile64, 3, (int to, int from, off64_t *offset, size_t size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(sendfile64, to, from, offset, size);
    return send_file(to, from, offset, size);
}

BLOCKING(ssize_t, splice, 4,
         (int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size,
          unsigned flags)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(splice, from, from_offset, to, to_offset, size, flags);
    return BLOCK_IN(SYS_splice, from, (long)from_offset, to, (long)to_offset, size, flags);
}

BLOCKING(ssize_t, getrandom, 1, (void *buffer, size_t size, unsigned flags)) {
    /* libc may answer without a system call. */
    enum { NEVER_CUT_SHORT = 256 };
    if (size <= NEVER_CUT_SHORT) return NEXT_DEFINITION(getrandom)(buffer, size, flags);
    PASS_ON_UNLESS_STOPS_HAPPEN(getrandom, buffer, size, flags);
    return BLOCK_IN(SYS_getrandom, (long)buffer, size, flags);
}

static int call_accept(int socket, __SOCKADDR_ARG peer, socklen_t *peer_size) {
    PASS_ON_UNLESS_STOPS_HAPPEN(accept, socket, peer, peer_size);
    return BLOCK_IN(SYS_accept, socket, (long)peer.__sockaddr__, (long)peer_size);
}

BLOCKING(int, accept, 3, (int socket, __SOCKADDR_ARG peer, socklen_t *peer_size)) {
    return OPENING(call_accept(socket, peer, peer_size));
}

static int call_accept4(int socket, __SOCKADDR_ARG peer, socklen_t *peer_size, int flags) {
    PASS_ON_UNLESS_STOPS_HAPPEN(accept4, socket, peer, peer_size, flags);
    return BLOCK_IN(SYS_accept4, socket, (long)peer.__sockaddr__, (long)peer_size, flags);
}

BLOCKING(int, accept4, 3, (int socket, __SOCKADDR_ARG peer, socklen_t *peer_size, int flags)) {
    return OPENING(call_accept4(socket, peer, peer_size, flags));
}

BLOCKING(int, connect, 2, (int socket, __CONST_SOCKADDR_ARG peer, socklen_t peer_size)) {
    PASS_ON_UNLESS_STOPS_HAPPEN(connect, socket, peer, peer_size);
    return BLOCK_IN(SYS_connect, socket, (long)peer.__sockaddr__, peer_size);
}
