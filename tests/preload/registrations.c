/* Pointers that only the kernel holds. Each scenario shows the block withheld for as long as the
 * kernel can return its address, and reissued afterwards. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "polling.h"

SCENARIO(deleted) {
    register_and_free();
    CHECK_HELD_BY(poller);
    CHECK(epoll_ctl(poller, EPOLL_CTL_DEL, watched, NULL) == 0);
    CHECK_RELEASED();
}

SCENARIO(replaced) {
    register_and_free();
    CHECK(control(poller, EPOLL_CTL_MOD, watched, block) == 0);
    CHECK_HELD_BY(poller);
    CHECK(control(poller, EPOLL_CTL_MOD, watched, HIDE(NULL)) == 0);
    CHECK_RELEASED();
}

SCENARIO(failed_calls) {
    register_and_free();
    CHECK(epoll_ctl(poller, EPOLL_CTL_MOD, watched, opaque((void *)PAGE)) == -1 && errno == EFAULT);
    CHECK(control(poller, EPOLL_CTL_ADD, watched, HIDE(NULL)) == -1 && errno == EEXIST);
    CHECK(control(epoll_create1(0), EPOLL_CTL_DEL, watched, HIDE(NULL)) == -1 && errno == ENOENT);
    CHECK(control(poller, EPOLL_CTL_DEL, -1, HIDE(NULL)) == -1 && errno == EBADF);
    CHECK_HELD_BY(poller);
    CHECK(fclose(fdopen(watched, "r")) == 0);
    CHECK_RELEASED();
}

SCENARIO(instance_closed) {
    register_and_free();
    CHECK_HELD_BY(poller);
    close(poller);
    CHECK_RELEASED();
}

SCENARIO(duplicated_and_number_reused) {
    register_and_free();
    int copy = dup(watched);
    close(watched);
    CHECK(eventfd(0, 0) == watched && control(poller, EPOLL_CTL_ADD, watched, HIDE(NULL)) == 0);
    CHECK(control(poller, EPOLL_CTL_DEL, watched, HIDE(NULL)) == 0);
    CHECK_HELD_BY(poller);
    close(copy);
    CHECK_RELEASED();
}

SCENARIO(instance_duplicated) {
    register_and_free();
    for (int way = 0; way < 5; way++) {
        int copy = way == 0   ? dup(poller)
                   : way == 1 ? dup2(poller, 100)
                   : way == 2 ? dup3(poller, 200, O_CLOEXEC)
                   : way == 3 ? fcntl(poller, F_DUPFD_CLOEXEC, 300)
                              : (int)syscall(DUP2_CALL, poller, 400, 0);
        close(poller);
        CHECK_HELD_BY(poller = copy);
    }
    CHECK(control(poller, EPOLL_CTL_DEL, watched, HIDE(NULL)) == 0);
    CHECK_RELEASED();
}

SCENARIO(two_instances) {
    register_and_free();
    int second = epoll_create1(0);
    CHECK(control(second, EPOLL_CTL_ADD, watched, HIDE(NULL)) == 0);
    CHECK(control(second, EPOLL_CTL_DEL, watched, HIDE(NULL)) == 0);
    CHECK_HELD_BY(poller);
    CHECK(control(poller, EPOLL_CTL_DEL, watched, HIDE(NULL)) == 0);
    CHECK_RELEASED();
}

SCENARIO(inherited) {
    register_and_free();
    pid_t child = fork();
    if (child != 0) return check_child_succeeds(child);
    CHECK_HELD_BY(poller);
    close(poller);
    CHECK_RELEASED();
}

/* The child runs this and stays until it is dismissed. */
static pid_t start_child(void (*run)(void), int *channel) {
    int ends[2];
    char byte = 0;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (run != NULL) run();
        _exit(write(ends[1], &byte, 1) != 1 || close(ends[0]) != 0 || read(ends[1], &byte, 1) != 0);
    }
    CHECK(read(*channel = ends[0], &byte, 1) == 1);
    return child;
}

static void check_held_until_child_ends(void (*run)(void)) {
    int channel;
    pid_t child = start_child(run, &channel);
    close(watched);
    CHECK_HELD_BY(poller);
    close(channel);
    check_child_succeeds(child);
    CHECK_RELEASED();
}

SCENARIO(kept_open_by_a_child) {
    register_and_free();
    check_held_until_child_ends(NULL);
}

static void register_block(void) {
    CHECK(control(poller, EPOLL_CTL_ADD, watched, block) == 0);
}

SCENARIO(registered_by_a_child) {
    poller = epoll_create1(0);
    watched = eventfd(1, 0);
    free_block(block = new_block(BLOCK_BYTES));
    check_held_until_child_ends(register_block);
}

static void *outlive(void *first_thread) {
    join_thread((pthread_t)first_thread);
    scenario_duplicated_and_number_reused();
    exit(0);
}

SCENARIO(first_thread_ended) {
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static NOINLINE timer_t new_timer(hidden value) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    event.sigev_value.sival_ptr = REVEAL(value);
    timer_t timer = 0;
    CHECK(uses_syscall() ? syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0
                         : timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    explicit_bzero(&event, sizeof event);
    return timer;
}

static void check_released(void) {
    CHECK_RELEASED();
}

SCENARIO(timer) {
    timer_t other = new_timer(new_block(1)), timer = new_timer(block = new_block(BLOCK_BYTES));
    free_block(block);
    CHECK(timer_delete(other) == 0 && !is_reissued(block, BLOCK_BYTES));
    int channel;
    pid_t child = start_child(check_released, &channel);
    close(channel);
    check_child_succeeds(child);
    CHECK(uses_syscall() ? syscall(SYS_timer_delete, timer) == 0 : timer_delete(timer) == 0);
    CHECK_RELEASED();
}

static void *receive_and_free(void *unused) {
    for (struct epoll_event event;
         epoll_wait(poller, &event, 1, -1) == 1 && event.data.ptr != NULL;)
        free(event.data.ptr);
    return unused;
}

/* The event lies in a block that loses its pages as soon as the other thread wakes. */
SCENARIO(event_freed_at_once) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    poller = epoll_create1(0);
    pthread_t receiver = start_thread(receive_and_free, NULL);
    for (int count = 0; count < 500; count++) {
        struct epoll_event *event = malloc(200 * KIB);
        *event = (struct epoll_event){EPOLLIN | EPOLLONESHOT, {.ptr = event}};
        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, eventfd(1, 0), event) == 0);
        usleep(100);
    }
    CHECK(control(poller, EPOLL_CTL_ADD, eventfd(1, 0), HIDE(NULL)) == 0);
    join_thread(receiver);
}

SCENARIO(pin_report) {
    register_and_free();
}
