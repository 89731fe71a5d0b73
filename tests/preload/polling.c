#include "polling.h"

#include <sys/syscall.h>

int poller, watched;
volatile hidden block;

bool uses_syscall(void) {
    return arguments[0] != NULL && strcmp(arguments[0], "through_syscall") == 0;
}

NOINLINE int control(int instance, int operation, int descriptor, hidden data) {
    struct epoll_event event = {EPOLLIN, {.ptr = REVEAL(data)}};
    int result = uses_syscall()
                     ? (int)syscall(SYS_epoll_ctl, instance, operation, descriptor, &event)
                     : epoll_ctl(instance, operation, descriptor, &event);
    explicit_bzero(&event, sizeof event);
    return result;
}

NOINLINE hidden new_block(size_t size) {
    return HIDE(malloc(size));
}

NOINLINE void free_block(hidden address) {
    free(REVEAL(address));
}

void register_and_free(void) {
    poller = epoll_create1(0);
    watched = eventfd(1, 0);
    block = new_block(BLOCK_BYTES);
    CHECK(control(poller, EPOLL_CTL_ADD, watched, block) == 0);
    free_block(block);
}

NOINLINE bool is_returned_by(int instance) {
    struct epoll_event events[4] = {0};
    bool found = false;
    for (int i = epoll_wait(instance, events, 4, 0); i-- > 0;)
        found |= ~events[i].data.u64 == block;
    explicit_bzero(events, sizeof events);
    return found;
}
