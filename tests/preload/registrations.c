/* Pointers that only the kernel holds. Each scenario shows the block withheld for as long as the
 * kernel can return its address, and reissued afterwards. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "support.h"

enum { BLOCK_BYTES = 7000 };

static int poller, watched;
static volatile hidden block;

static NOINLINE int control(int instance, int operation, int descriptor, hidden data) {
    struct epoll_event event = {EPOLLIN, {.ptr = REVEAL(data)}};
    int result = arguments[0] != NULL
                     ? (int)syscall(SYS_epoll_ctl, instance, operation, descriptor, &event)
                     : epoll_ctl(instance, operation, descriptor, &event);
    explicit_bzero(&event, sizeof event);
    return result;
}

static NOINLINE hidden new_block(size_t size) {
    return HIDE(malloc(size));
}

static NOINLINE void free_block(hidden address) {
    free(REVEAL(address));
}

static void register_and_free(void) {
    poller = epoll_create1(0);
    watched = eventfd(1, 0);
    block = new_block(BLOCK_BYTES);
    CHECK(control(poller, EPOLL_CTL_ADD, watched, block) == 0);
    free_block(block);
}

static NOINLINE bool is_returned_by(int instance) {
    struct epoll_event events[4] = {0};
    bool found = false;
    for (int i = epoll_wait(instance, events, 4, 0); i-- > 0;)
        found |= ~events[i].data.u64 == block;
    explicit_bzero(events, sizeof events);
    return found;
}

#define CHECK_HELD_BY(instance) CHECK(is_returned_by(instance) && !is_reissued(block, BLOCK_BYTES))
#define CHECK_RELEASED() CHECK(is_reissued(block, BLOCK_BYTES))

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
                              : (int)syscall(SYS_dup2, poller, 400);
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
    CHECK(arguments[0] != NULL ? syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0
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
    CHECK(arguments[0] != NULL ? syscall(SYS_timer_delete, timer) == 0 : timer_delete(timer) == 0);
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

/* Closes connections without deleting them, among many that stay. Prints the most bytes pinned. */
static void serve(int staying, int passing) {
    enum { CONNECTION_BYTES = 200 };
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_cur < staying + 100U || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        skip("needs more descriptors");
    register_and_free();
    uint64_t most_pinned = 0;
    for (int count = 0; count < staying + passing; count++) {
        int descriptor = eventfd(0, 0);
        hidden connection = new_block(CONNECTION_BYTES);
        CHECK(control(poller, EPOLL_CTL_ADD, descriptor, connection) == 0);
        if (count < staying) continue;
        close(descriptor);
        free_block(connection);
        if (count % 1000 == 0 && counters().pinned_bytes > most_pinned)
            most_pinned = counters().pinned_bytes;
    }
    CHECK(counters().sweeps > 10);
    CHECK_HELD_BY(poller);
    printf("%d\n", (int)(most_pinned / CONNECTION_BYTES));
}

SCENARIO(server) {
    serve(4000, 200000);
}

SCENARIO(server_without_proc) {
    if (chroot(".") != 0) skip("needs root");
    serve(0, 300000);
}
