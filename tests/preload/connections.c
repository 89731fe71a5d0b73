/* Servers that close their connections without deleting them from the instance. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "polling.h"

enum { CONNECTION_BYTES = 200, MANY = 1500, PASSING = 50000 };

static void allow_descriptors(rlim_t count) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_cur < count + 100 || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        skip("needs more descriptors");
}

static int open_connection(hidden *connection) {
    int descriptor = eventfd(0, EFD_CLOEXEC);
    *connection = new_block(CONNECTION_BYTES);
    CHECK(control(poller, EPOLL_CTL_ADD, descriptor, *connection) == 0);
    return descriptor;
}

static long bytes_read(void) {
    long bytes = 0;
    FILE *file = fopen("/proc/self/io", "r");
    if (file != NULL) CHECK(fscanf(file, "rchar: %ld", &bytes) == 1 && fclose(file) == 0);
    return bytes;
}

/* server STAYING close|duplicate|chroot: prints the most connections that were pinned, and the
 * bytes that the process read. */
SCENARIO(server) {
    long staying = strtol(arguments[0], NULL, 10);
    bool duplicates = strcmp(arguments[1], "duplicate") == 0;
    if (strcmp(arguments[1], "chroot") == 0 && chroot(".") != 0) skip("needs root");
    allow_descriptors(staying);
    poller = epoll_create1(0);
    uint64_t most_pinned = 0;
    for (long count = 0; count < staying + PASSING; count++) {
        hidden connection;
        int descriptor = open_connection(&connection);
        if (count < staying) continue;
        if (duplicates) close(dup(descriptor));
        close(descriptor);
        free_block(connection);
        if (count % 100 == 0 && counters().pinned_bytes > most_pinned)
            most_pinned = counters().pinned_bytes;
    }
    CHECK(counters().sweeps > 10);
    printf("%d %ld\n", (int)(most_pinned / CONNECTION_BYTES), bytes_read());
}

/* Each way of copying leaves something that ends the copy when it is closed. */

static struct mmsghdr message_with(const int *descriptor) {
    static _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    static struct iovec byte = {control, 0};
    struct msghdr message = {NULL, 0, &byte, 1, control, sizeof control, 0};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), descriptor, sizeof(int));
    return (struct mmsghdr){.msg_hdr = message};
}

static int descriptor_in(const struct mmsghdr *message) {
    int descriptor;
    memcpy(&descriptor, CMSG_DATA((struct cmsghdr *)message->msg_hdr.msg_control),
           sizeof descriptor);
    return descriptor;
}

static int copy_to_message(int descriptor, bool several) {
    int ends[2];
    struct mmsghdr message = message_with(&descriptor);
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    CHECK(several ? sendmmsg(ends[0], &message, 1, 0) == 1
                  : sendmsg(ends[0], &message.msg_hdr, 0) == 0);
    close(ends[0]);
    return ends[1];
}

/* The received copy takes a number that was closed lately, and is the one that is registered. */
static int watch_received_copy(void) {
    int original = eventfd(1, 0), socket = copy_to_message(original, false);
    struct mmsghdr message = message_with(&original);
    close(watched);
    close(eventfd(0, 0));
    CHECK(recvmsg(socket, &message.msg_hdr, 0) == 0);
    watched = descriptor_in(&message);
    CHECK(control(poller, EPOLL_CTL_ADD, watched, block) == 0);
    return original;
}

/* The child leaves a process behind, which reads the pipe until that is closed. */
static int copy_to_child(const char *way) {
    int ends[2];
    pid_t child = -1;
    CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0);
    char command[64];
    snprintf(command, sizeof command, "cat /proc/self/fd/%d >/dev/null &", ends[0]);
    char *const shell[] = {"sh", "-c", command, NULL};
    if (strcmp(way, "system") == 0) CHECK(system(command) == 0);
    if (strcmp(way, "popen") == 0) CHECK(pclose(popen(command, "r")) == 0);
    if (strcmp(way, "posix_spawn") == 0)
        CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, shell, NULL) == 0);
    if (strcmp(way, "fork") == 0) child = fork();
    if (strcmp(way, "vfork") == 0) child = vfork();
    if (child == 0) _exit(execv("/bin/sh", shell));
    if (child > 0) check_child_succeeds(child);
    return ends[1];
}

static int copy_by_pidfd(void) {
    int (*get)(int, int, unsigned) = dlsym(RTLD_DEFAULT, "pidfd_getfd");
    int copy = get != NULL ? get((int)syscall(SYS_pidfd_open, getpid(), 0), watched, 0) : -1;
    if (copy < 0) skip("no pidfd_getfd");
    return copy;
}

static void open_many(void) {
    allow_descriptors(MANY);
    for (int count = 0; count < MANY; count++) CHECK(eventfd(0, EFD_CLOEXEC) >= 0);
}

static int make_copy(const char *way) {
    if (strcmp(way, "dup") == 0) return dup(watched);
    if (strcmp(way, "fcntl") == 0) return fcntl(watched, F_DUPFD, 0);
    if (strcmp(way, "pidfd") == 0) return copy_by_pidfd();
    if (strcmp(way, "message") == 0) return copy_to_message(watched, false);
    if (strcmp(way, "messages") == 0) return copy_to_message(watched, true);
    return strcmp(way, "received") == 0 ? watch_received_copy() : copy_to_child(way);
}

/* copied_among_many WAY: here close trusts what the library has seen, and does not ask the kernel.
 */
SCENARIO(copied_among_many) {
    open_many();
    register_and_free();
    if (strcmp(arguments[0], "fclose") == 0) {
        CHECK(dup(watched) >= 0 && fclose(fdopen(watched, "r")) == 0 && close(eventfd(0, 0)) == 0);
        CHECK_HELD_BY(poller);
        return;
    }
    int keeper = make_copy(arguments[0]);
    close(watched);
    CHECK_HELD_BY(poller);
    /* Other files come and go under the same number. */
    close(open("/dev/null", O_RDONLY));
    close(eventfd(0, 0));
    CHECK_HELD_BY(poller);
    close(keeper);
    while (is_returned_by(poller)) usleep(1000);
    CHECK_RELEASED();
}

/* A socket that is not connected is always ready, and takes a number that was just seen unused. */
SCENARIO(mapped_among_many) {
    open_many();
    register_and_free();
    close(watched);
    CHECK(socket(AF_INET, SOCK_STREAM, 0) == watched);
    CHECK(control(poller, EPOLL_CTL_ADD, watched, block) == 0);
    void *mapping = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, watched, 0);
    if (mapping == MAP_FAILED) skip("cannot map a TCP socket");
    close(watched);
    CHECK_HELD_BY(poller);
    CHECK(munmap(mapping, PAGE) == 0);
    CHECK_RELEASED();
}

/* The instance comes back under a number that no wrapper has seen as a poller's. */
SCENARIO(instance_in_a_message) {
    int ends[2];
    register_and_free();
    struct mmsghdr message = message_with(&poller);
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    CHECK((uses_syscall() ? syscall(SYS_sendmsg, ends[0], &message.msg_hdr, 0)
                          : sendmsg(ends[0], &message.msg_hdr, 0)) == 0);
    CHECK(recvmsg(ends[1], &message.msg_hdr, 0) == 0 && close(poller) == 0);
    CHECK_HELD_BY(descriptor_in(&message));
    CHECK(sendmsg(ends[0], opaque((void *)PAGE), 0) == -1 && errno == EFAULT);
}
