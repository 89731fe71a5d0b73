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

ssize_t __read_chk(int descriptor, void *buffer, size_t size, size_t room);
ssize_t __recv_chk(int socket, void *buffer, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int socket, void *buffer, size_t size, size_t room, int flags,
                       struct sockaddr *peer, socklen_t *peer_size);

ANNOUNCED(ssize_t, read, 2, SYS_read, (int descriptor, void *buffer, size_t size),
          (descriptor, buffer, size))

ANNOUNCED(ssize_t, __read_chk, 2, SYS_read,
          (int descriptor, void *buffer, size_t size, size_t room),
          (descriptor, buffer, size, room))

ANNOUNCED(ssize_t, write, 2, SYS_write, (int descriptor, const void *buffer, size_t size),
          (descriptor, buffer, size))

ANNOUNCED(ssize_t, getrandom, 1, SYS_getrandom, (void *buffer, size_t size, unsigned flags),
          (buffer, size, flags))

ANNOUNCED(ssize_t, readv, 2, SYS_readv, (int descriptor, const struct iovec *pieces, int count),
          (descriptor, pieces, count))

ANNOUNCED(ssize_t, writev, 2, SYS_writev, (int descriptor, const struct iovec *pieces, int count),
          (descriptor, pieces, count))

ANNOUNCED(ssize_t, recv, 2, SYS_recvfrom, (int socket, void *buffer, size_t size, int flags),
          (socket, buffer, size, flags))

ANNOUNCED(ssize_t, __recv_chk, 2, SYS_recvfrom,
          (int socket, void *buffer, size_t size, size_t room, int flags),
          (socket, buffer, size, room, flags))

ANNOUNCED(ssize_t, recvfrom, 6, SYS_recvfrom,
          (int socket, void *buffer, size_t size, int flags, __SOCKADDR_ARG peer,
           socklen_t *peer_size),
          (socket, buffer, size, flags, peer, peer_size))

ANNOUNCED(ssize_t, __recvfrom_chk, 6, SYS_recvfrom,
          (int socket, void *buffer, size_t size, size_t room, int flags, struct sockaddr *peer,
           socklen_t *peer_size),
          (socket, buffer, size, room, flags, peer, peer_size))

BLOCKING(ssize_t, recvmsg, 2, (int socket, struct msghdr *message, int flags)) {
    ssize_t result = CALL_ANNOUNCED(recvmsg, SYS_recvmsg, control_room_of(message, flags),
                                    (socket, message, flags));
    if (result >= 0) descriptors_note_message(message);
    return result;
}

ANNOUNCED(ssize_t, send, 2, SYS_sendto, (int socket, const void *buffer, size_t size, int flags),
          (socket, buffer, size, flags))

ANNOUNCED(ssize_t, sendto, 5, SYS_sendto,
          (int socket, const void *buffer, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
           socklen_t peer_size),
          (socket, buffer, size, flags, peer, peer_size))

BLOCKING(ssize_t, sendmsg, 2, (int socket, const struct msghdr *message, int flags)) {
    descriptors_note_message(message);
    return CALL_ANNOUNCED(sendmsg, SYS_sendmsg, 0, (socket, message, flags));
}

BLOCKING(int, recvmmsg, 5,
         (int socket, struct mmsghdr *messages, unsigned count, int flags,
          struct timespec *timeout)) {
    int received =
        CALL_ANNOUNCED(recvmmsg, SYS_recvmmsg, 0, (socket, messages, count, flags, timeout));
    if (received > 0) descriptors_note_messages(messages, received);
    return received;
}

BLOCKING(int, sendmmsg, 2, (int socket, struct mmsghdr *messages, unsigned count, int flags)) {
    descriptors_note_messages(messages, count);
    return CALL_ANNOUNCED(sendmmsg, SYS_sendmmsg, 0, (socket, messages, count, flags));
}

ANNOUNCED(ssize_t, sendfile, 3, SYS_sendfile, (int to, int from, off_t *offset, size_t size),
          (to, from, offset, size))

ANNOUNCED(ssize_t, sendfile64, 3, SYS_sendfile, (int to, int from, off64_t *offset, size_t size),
          (to, from, offset, size))

ANNOUNCED(ssize_t, splice, 4, SYS_splice,
          (int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags),
          (from, from_offset, to, to_offset, size, flags))

BLOCKING(int, accept, 3, (int socket, __SOCKADDR_ARG peer, socklen_t *peer_size)) {
    return OPENING(CALL_ANNOUNCED(accept, SYS_accept, 0, (socket, peer, peer_size)));
}

BLOCKING(int, accept4, 3, (int socket, __SOCKADDR_ARG peer, socklen_t *peer_size, int flags)) {
    return OPENING(CALL_ANNOUNCED(accept4, SYS_accept4, 0, (socket, peer, peer_size, flags)));
}

ANNOUNCED(int, connect, 2, SYS_connect,
          (int socket, __CONST_SOCKADDR_ARG peer, socklen_t peer_size), (socket, peer, peer_size))

ANNOUNCED(ssize_t, preadv2, 2, SYS_preadv2,
          (int descriptor, const struct iovec *pieces, int count, off_t offset, int flags),
          (descriptor, pieces, count, offset, flags))

ANNOUNCED(ssize_t, pwritev2, 2, SYS_pwritev2,
          (int descriptor, const struct iovec *pieces, int count, off_t offset, int flags),
          (descriptor, pieces, count, offset, flags))

ANNOUNCED(ssize_t, preadv64v2, 2, SYS_preadv2,
          (int descriptor, const struct iovec *pieces, int count, off64_t offset, int flags),
          (descriptor, pieces, count, offset, flags))

ANNOUNCED(ssize_t, pwritev64v2, 2, SYS_pwritev2,
          (int descriptor, const struct iovec *pieces, int count, off64_t offset, int flags),
          (descriptor, pieces, count, offset, flags))
