/* Calls that wait for a descriptor. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "blocked.h"

static Blocked *on_socket_pair(Step step) {
    auto *place = new Blocked(step);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, place->descriptors) == 0);
    return place;
}

static void shut_down(Blocked &place) {
    CHECK(shutdown(place.descriptors[0], SHUT_RDWR) == 0);
}

static Place *transfer(Blocked *place, void *function) {
    return place->block_in(
        {function, {HIDE(place->descriptors[0]), place->buffer(), HIDE(1), HIDE(0)}}, shut_down);
}

PLACE(read) {
    return transfer(on_socket_pair(step), (void *)read);
}

PLACE(recv) {
    return transfer(on_socket_pair(step), (void *)recv);
}

PLACE(syscall_read) {
    Blocked *place = on_socket_pair(step);
    return place->block_in(
        {(void *)syscall, {HIDE(SYS_read), HIDE(place->descriptors[0]), place->buffer(), HIDE(1)}},
        shut_down);
}

PLACE(send) {
    static char filler[64 * KIB];
    Blocked *place = on_socket_pair(step);
    while (send(place->descriptors[0], filler, sizeof filler, MSG_DONTWAIT) > 0) {
    }
    return place->block_in(
        {(void *)send, {HIDE(place->descriptors[0]), HIDE(filler), HIDE(1), HIDE(MSG_NOSIGNAL)}},
        shut_down);
}

PLACE(accept) {
    auto *place = new Blocked(step);
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    int listener = place->descriptors[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    return place->block_in(
        {(void *)accept, {HIDE(listener), place->buffer(), HIDE(place->object<socklen_t>())}},
        shut_down);
}

PLACE(poll) {
    Blocked *place = on_socket_pair(step);
    auto *wanted = place->object<pollfd>();
    *wanted = {place->descriptors[0], POLLIN, 0};
    return place->block_in({(void *)poll, {HIDE(wanted), HIDE(1), HIDE(-1)}}, shut_down);
}

PLACE(epoll_wait) {
    Blocked *place = on_socket_pair(step);
    auto *event = place->object<epoll_event>();
    int instance = epoll_create1(0);
    event->events = EPOLLIN;
    CHECK(epoll_ctl(instance, EPOLL_CTL_ADD, place->descriptors[0], event) == 0);
    return place->block_in({(void *)epoll_wait, {HIDE(instance), HIDE(event), HIDE(1), HIDE(-1)}},
                           shut_down);
}

static FILE *open_stream(const Blocked *place) {
    FILE *stream = fdopen(dup(place->descriptors[0]), "r");
    CHECK(stream != nullptr && setvbuf(stream, nullptr, _IONBF, 0) == 0);
    return stream;
}

PLACE(fgets) {
    Blocked *place = on_socket_pair(step);
    return place->block_in({(void *)fgets, {place->buffer(), HIDE(2), HIDE(open_stream(place))}},
                           shut_down);
}

PLACE(getc) {
    Blocked *place = on_socket_pair(step);
    return place->block_in({(void *)getc, {HIDE(open_stream(place))}}, shut_down);
}

/* The lock belongs to the open file, so the file is opened twice. */
PLACE(flock) {
    auto *place = new Blocked(step);
    char path[64];
    int owner = place->descriptors[0] = memfd_create("journey", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", owner);
    int waiter = place->descriptors[1] = open(path, O_RDWR);
    CHECK(waiter >= 0 && flock(owner, LOCK_EX) == 0);
    return place->block_in({(void *)flock, {HIDE(waiter), HIDE(LOCK_EX)}}, [](Blocked &place) {
        CHECK(flock(place.descriptors[0], LOCK_UN) == 0);
    });
}
