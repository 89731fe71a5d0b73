/* What a program must not notice while another thread sweeps without a break. */
#include <execinfo.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>

#include "support.h"

enum { WAIT_MS = 40, FOR_EVER_MS = 60000 };

static void *keep_sweeping(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (free(opaque(malloc(1)));; usleep(200)) sweep();
    return unused;
}

static uint64_t sweeps_tried(void) {
    return counters().sweeps + counters().incomplete_sweeps;
}

static void start_sweeping(void) {
    uint64_t before = sweeps_tried();
    start_thread(keep_sweeping, NULL);
    while (is_protected() && sweeps_tried() == before) usleep(1000);
}

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static struct timespec deadline_in(clockid_t clock, int ms) {
    struct timespec time;
    clock_gettime(clock, &time);
    long ns = time.tv_nsec + ms * 1000000L;
    return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

/* Waits in the numbered way. Returns 0 on a timeout, an error number, or -1 past the last way. */
static int wait_in_way(int way, int ms) {
    static int poller = -1, sockets[2], word;
    static sem_t semaphore;
    if (poller < 0) {
        poller = epoll_create1(0);
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && sem_init(&semaphore, 0, 0) == 0);
    }
    struct timespec span = {ms / 1000, ms % 1000 * 1000000L};
    struct timespec monotonic = deadline_in(CLOCK_MONOTONIC, ms),
                    real = deadline_in(CLOCK_REALTIME, ms);
    struct timeval interval = {ms / 1000, ms % 1000 * 1000L};
    void *timeout = SELECT_CALL_TIMEOUT(&interval, &span);
    struct epoll_event event;
    sigset_t none, unsent;
    sigemptyset(&none);
    sigemptyset(&unsent);
    sigaddset(&unsent, SIGUSR2);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &interval, sizeof interval);
    long result;
    /* clang-format off */
    switch (way) {
    case 0: result = poll(NULL, 0, ms); break;
    case 1: result = ppoll(NULL, 0, &span, &none); break;
    case 2: result = select(0, NULL, NULL, NULL, &interval); break;
    case 3: result = pselect(0, NULL, NULL, NULL, &span, NULL); break;
    case 4: result = epoll_wait(poller, &event, 1, ms); break;
    case 5: result = epoll_pwait(poller, &event, 1, ms, &none); break;
    case 6: result = nanosleep(&span, &span); break;
    case 7: result = usleep(ms * 1000); break;
    case 8: return clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL);
    case 9: return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL);
    case 10: return thrd_sleep(&span, NULL) == 0 ? 0 : EINTR;
    case 11: result = sigtimedwait(&unsent, NULL, &span); break;
    case 12: result = sem_timedwait(&semaphore, &real); break;
    case 13: result = syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span); break;
    case 14: result = syscall(SYS_nanosleep, &span, NULL); break;
    case 15: result = syscall(SELECT_CALL, 0, NULL, NULL, NULL, timeout, NULL); break;
    case 16: result = recv(sockets[0], &event, 1, 0); break;
    case 17: result = read(sockets[0], &event, 1); break;
    default: return -1;
    }
    /* clang-format on */
    return result == 0 || errno == EAGAIN || errno == ETIMEDOUT ? 0 : errno;
}

SCENARIO(waits_run_their_time) {
    start_sweeping();
    for (int way = 0, error = 0; error == 0; way++) {
        long began = now_us();
        error = wait_in_way(way, WAIT_MS);
        /* A socket's timeout is in ticks, of up to 10 ms. */
        if (error > 0 ||
            (error == 0 && now_us() - began < (way < 16 ? WAIT_MS : WAIT_MS - 10) * 1000L))
            printf("way %d: error %d after %ld us\n", way, error, now_us() - began);
    }
    CHECK(sleep(1) == 0);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal_number) {
    (void)signal_number;
    alarms++;
}

static void set_alarm(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
}

SCENARIO(own_signals_still_interrupt) {
    sigset_t before, after;
    sigemptyset(&before);
    sigaddset(&before, SIGUSR1);
    sigprocmask(SIG_SETMASK, &before, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    start_sweeping();
    set_alarm();
    for (int way = 0, error; (error = wait_in_way(way, FOR_EVER_MS)) != -1; way++)
        CHECK(error == EINTR);
    for (int turn = 0; turn < 5; turn++) {
        int seen = alarms;
        CHECK((turn % 2 ? pause() : sigsuspend(&before)) == -1 && errno == EINTR && alarms > seen);
    }
    struct timespec left = {0};
    /* Under 100 seconds, since the time left includes the timer's slack. */
    CHECK(nanosleep(&(struct timespec){99, 900000000}, &left) == -1 && left.tv_sec > 50 &&
          left.tv_sec < 100);
    sigprocmask(SIG_SETMASK, NULL, &after);
    CHECK(memcmp(&before, &after, 8) == 0);
}

static void linger(int signal_number) {
    (void)signal_number;
    for (long began = now_us(); now_us() - began < 5000;) continue;
    alarms++;
}

/* The full mask holds the stop back until the moment at which the handler has returned. */
SCENARIO(a_stop_after_a_handler_keeps_its_eintr) {
    enum { HAS_RESTORER = 0x04000000 };
    struct sigaction action = {.sa_handler = linger}, reported, untouched;
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGALRM, NULL, &reported) == 0);
    CHECK(signal(SIGUSR2, SIG_IGN) != SIG_ERR && sigaction(SIGUSR2, NULL, &untouched) == 0);
    CHECK(reported.sa_handler == linger);
    /* Where libc has no restorer of its own, it leaves that field undefined. */
    CHECK(!(untouched.sa_flags & HAS_RESTORER) || reported.sa_restorer == untouched.sa_restorer);
    printf("%x %lx\n", reported.sa_flags, reported.sa_mask.__val[0]);
    start_sweeping();
    for (int way = 0, error = 0; error != -1; way++) {
        int seen = alarms;
        set_alarm();
        error = wait_in_way(way, 2000);
        CHECK(error == -1 || (error == EINTR && alarms > seen));
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void print_depth(int signal_number) {
    (void)signal_number;
    void *frames[32];
    printf("%d frames\n", backtrace(frames, 32));
}

SCENARIO(handlers_can_be_unwound) {
    start_sweeping();
    print_depth(0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = print_depth}, NULL);
    raise(SIGUSR1);
}

static void *drain_slowly(void *descriptor) {
    char buffer[16 * KIB];
    while (read((int)(intptr_t)descriptor, buffer, sizeof buffer) > 0) usleep(500);
    return NULL;
}

SCENARIO(writes_are_whole) {
    int ends[2], sockets[2];
    char *data = calloc(1, MIB);
    CHECK(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    start_thread(drain_slowly, (void *)(intptr_t)ends[0]);
    start_thread(drain_slowly, (void *)(intptr_t)sockets[0]);
    start_sweeping();
    struct iovec pieces[] = {{data, 100}, {data, MIB}, {data, 0}, {data, MIB - 100}};
    CHECK(write(ends[1], data, MIB) == MIB && writev(ends[1], pieces, 4) == 2 * MIB);
    CHECK(send(sockets[1], data, MIB, 0) == MIB);
    CHECK(sendmsg(sockets[1], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 4}, 0) == 2 * MIB);
    free(data);
}

SCENARIO(endless_reads_are_whole) {
    enum { SIZE = 8 * MIB };
    char *data = map_anonymous(SIZE, MAP_PRIVATE);
    int random = open("/dev/urandom", O_RDONLY), zero = open("/dev/zero", O_RDONLY);
    start_sweeping();
    struct iovec pieces[] = {{data, 100}, {data + 100, SIZE - 100}};
    for (int turn = 0; turn < 3; turn++) {
        CHECK(read(random, data, SIZE) == SIZE && getrandom(data, SIZE, 0) == SIZE);
        CHECK(readv(zero, pieces, 2) == SIZE && is_filled(data, 0, SIZE));
    }
}

SCENARIO(bulk_sends_are_whole) {
    int ends[2], sockets[2], file = memfd_create("data", 0);
    char *data = calloc(1, MIB);
    CHECK(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(ftruncate(file, MIB) == 0 && fcntl(ends[1], F_SETPIPE_SZ, MIB) > 0);
    start_thread(drain_slowly, (void *)(intptr_t)sockets[0]);
    start_sweeping();
    CHECK(sendfile(sockets[1], file, NULL, 2 * MIB) == MIB);
    CHECK(write(ends[1], data, MIB) == MIB);
    CHECK(splice(ends[0], NULL, sockets[1], NULL, 2 * MIB, 0) == MIB);
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){data, MIB}, .msg_iovlen = 1}};
    struct mmsghdr messages[] = {message, message};
    CHECK(sendmmsg(sockets[1], messages, 2, 0) == 2);
    CHECK(messages[0].msg_len == MIB && messages[1].msg_len == MIB);
    free(data);
}

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Sends "a", then after a while "b" with descriptor 0. */
static void *send_in_two_parts(void *socket) {
    union one_descriptor control = {0};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    struct msghdr second = {.msg_iov = &(struct iovec){"b", 1},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    CHECK(write(*(int *)socket, "a", 1) == 1);
    usleep(WAIT_MS * 1000);
    CHECK(sendmsg(*(int *)socket, &second, 0) == 1);
    return NULL;
}

SCENARIO(receives_wait_for_all) {
    int stream[2], datagrams[2];
    char text[2];
    union one_descriptor control;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0 &&
          socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams) == 0);
    start_sweeping();
    struct msghdr message = {.msg_iov = &(struct iovec){text, 2},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    pthread_t sender = start_thread(send_in_two_parts, &stream[1]);
    CHECK(recvmsg(stream[0], &message, MSG_WAITALL) == 2 && memcmp(text, "ab", 2) == 0);
    CHECK(message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS);
    join_thread(sender);
    struct mmsghdr messages[] = {{.msg_hdr = message}, {.msg_hdr = message}};
    sender = start_thread(send_in_two_parts, &datagrams[1]);
    CHECK(recvmmsg(datagrams[0], messages, 2, 0, NULL) == 2 && text[0] == 'b');
    join_thread(sender);
}

static void *block_all_and_wait(void *unused) {
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    sigsuspend(&all);
    CHECK(!"woken");
    return unused;
}

SCENARIO(masks_and_handlers_are_the_programs) {
    start_thread(block_all_and_wait, NULL);
    CHECK(sweep() == 0);
    for (int signal_number = 1; signal_number < NSIG; signal_number++)
        signal(signal_number, SIG_DFL);
    for (int turn = 0; turn < 20; turn++) CHECK(sweep() == 0);
    check_guarantee();
}

static void *sleep_for_ever(void *unused) {
    for (;;) poll(NULL, 0, -1);
    return unused;
}

SCENARIO(cancellation_and_setuid_work) {
    start_sweeping();
    for (int turn = 0; turn < 30; turn++) {
        pthread_t thread = start_thread(sleep_for_ever, NULL);
        usleep(3000);
        CHECK(setgid(getgid()) == 0);
        CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
    }
}

SCENARIO(exec_is_safe) {
    long remaining = arguments[0] != NULL ? strtol(arguments[0], NULL, 10) : 60;
    char next[24];
    snprintf(next, sizeof next, "%ld", remaining - 1);
    start_sweeping();
    CHECK(execl("/nonexistent", "stops", NULL) == -1 && errno == ENOENT && sweep() == 0);
    if (remaining > 0) CHECK(execl("/proc/self/exe", "stops", "exec_is_safe", next, NULL) == 0);
}

SCENARIO(own_userfaultfd) {
    char *memory = memset(map_anonymous(MIB, MAP_PRIVATE), 1, MIB);
    start_sweeping();
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (faults < 0) skip("no userfaultfd");
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    struct uffdio_register request = {{(uintptr_t)memory, MIB}, UFFDIO_REGISTER_MODE_MISSING, 0};
    for (int turn = 0; turn < 200; turn++) {
        CHECK(ioctl(faults, UFFDIO_REGISTER, &request) == 0);
        usleep(300);
        CHECK(ioctl(faults, UFFDIO_UNREGISTER, &request.range) == 0);
    }
    CHECK(sweep() == 0 && counters().tracker != MINESWEEPER_TRACKER_USERFAULTFD);
}

static volatile int phase;

static void *block_by_raw_call(void *unused) {
    uint64_t mask = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof mask);
    bool sleeps = strcmp(arguments[0], "asleep") == 0;
    for (phase = 1; phase == 1;)
        if (sleeps) usleep(1000);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    phase = 3;
    return sleep_for_ever(unused);
}

SCENARIO(unstoppable_thread) {
    start_thread(block_by_raw_call, NULL);
    while (phase != 1) usleep(1000);
    uint64_t released = counters().released_bytes;
    churn(200 * MIB);
    CHECK(sweep() == -1 && counters().failed_stops > 0 && counters().released_bytes == released);
    CHECK(counters().protection == MINESWEEPER_PROTECTION_WITHHOLDING &&
          peak_resident_bytes() < 100 * MIB);
    for (phase = 2; phase != 3;) usleep(1000);
    CHECK(sweep() == 0 && counters().released_bytes > 200 * MIB);
}

static void *spin(void *unused) {
    while (phase == 0) continue;
    return unused;
}

/* For longer than a stop waits for a thread that blocks its signal. */
static void take_the_cpu_in_bursts(void) {
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0) _exit(1);
    for (int burst = 0; burst < 10; burst++) {
        usleep(30000);
        for (long end = now_us() + 120000; now_us() < end;) continue;
    }
    _exit(0);
}

/* A burst that begins during one stop leaves the thread in that stop's handler for the next. */
SCENARIO(starved_thread) {
    cpu_set_t others, taken = {0};
    CHECK(sched_getaffinity(0, sizeof others, &others) == 0);
    if (CPU_COUNT(&others) < 2) skip("only one CPU");
    CPU_SET(sched_getcpu(), &taken);
    CPU_XOR(&others, &others, &taken);
    memset(opaque(malloc(32 * MIB)), 1, 32 * MIB);
    CHECK(sched_setaffinity(0, sizeof taken, &taken) == 0);
    pid_t child = fork();
    if (child == 0) take_the_cpu_in_bursts();
    start_thread(spin, NULL);
    CHECK(sched_setaffinity(0, sizeof others, &others) == 0);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) CHECK(sweep() == 0);
    if (status != 0) skip("no right to real-time priority");
    CHECK(counters().stops > 0);
}
