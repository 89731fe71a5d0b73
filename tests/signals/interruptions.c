/* Calls that no wrapper sees, and cancellation, while another thread sweeps without a break. */
#include <aio.h>
#include <gnu/libc-version.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "arch/own_syscall.h"
#include "signals/stops.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static struct timespec span_of(int ms) {
    return (struct timespec){ms / 1000, ms % 1000 * 1000000L};
}

static int full_socket_with_timeout(int ms) {
    static const char filler[4 * KIB];
    int socket = socket_with_timeout(ms);
    while (send(socket, filler, sizeof filler, MSG_DONTWAIT) > 0) continue;
    return socket;
}

static int write_through_stream(int descriptor) {
    FILE *stream = fdopen(descriptor, "w");
    CHECK(setvbuf(stream, NULL, _IONBF, 0) == 0);
    return fputc('x', stream);
}

static int await_silent_read(const struct timespec *timeout) {
    static char byte;
    struct aiocb *request = calloc(1, sizeof *request);
    *request =
        (struct aiocb){.aio_fildes = socket_with_timeout(0), .aio_buf = &byte, .aio_nbytes = 1};
    CHECK(aio_read(request) == 0);
    return aio_suspend((const struct aiocb *[]){request}, 1, timeout);
}

static long with_errno(long result) {
    errno = result < 0 ? (int)-result : 0;
    return result;
}

enum { TIMED_WAYS = 13, WAYS = 17 };

/* Returns 0 on a timeout, or else an error number. The ways from TIMED_WAYS on have no timeout. */
static int wait_in_way(int way, int ms) {
    char text[8];
    struct iovec piece = {text, 1};
    struct timespec span = span_of(ms);
    struct timeval interval = {span.tv_sec, span.tv_nsec / 1000};
    struct epoll_event event;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    long result;
    /* clang-format off */
    switch (way) {
    case 0: result = fgets(text, sizeof text, fdopen(socket_with_timeout(ms), "r")) ? 1 : -1; break;
    case 1: result = write_through_stream(full_socket_with_timeout(ms)); break;
    case 2: result = preadv2(socket_with_timeout(ms), &piece, 1, -1, 0); break;
    case 3: result = pwritev64v2(full_socket_with_timeout(ms), &piece, 1, -1, 0); break;
    case 4: result = await_silent_read(&span); break;
    case 5: result = IN_LIBC(nanosleep)(&span, NULL); break;
    case 6: result = IN_LIBC(nanosleep)(&span, &span); break;
    case 7: result = IN_LIBC(ppoll)(NULL, 0, &span, &set); break;
    case 8: result = IN_LIBC(select)(0, NULL, NULL, NULL, &interval); break;
    case 9: result = IN_LIBC(epoll_pwait)(epoll_create1(0), &event, 1, ms, NULL); break;
    case 10: result = IN_LIBC(sigtimedwait)(&set, NULL, &span); break;
    case 11: result = IN_LIBC(recv)(socket_with_timeout(ms), text, 1, 0); break;
    case 12: result = with_errno(poll_without_libc(ms)); break;
    case 13: result = sigpause(SIGUSR1); break;
    case 14: result = IN_LIBC(pause)(); break;
    case 15: result = IN_LIBC(poll)(NULL, 0, -1); break;
    default: result = sem_timedwait(&semaphore, &(struct timespec){INT32_MAX, 0}); break;
    }
    /* clang-format on */
    return result == 0 || errno == EAGAIN ? 0 : errno;
}

static void check_runs_its_time(int (*wait)(int way, int ms), int way) {
    long began = now_ms();
    int error = wait(way, WAIT_MS);
    long took = now_ms() - began;
    if (error != 0 || took < WAIT_MS - SOCKET_TICK_MS)
        printf("way %d: error %d after %ld ms\n", way, error, took);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal_number) {
    (void)signal_number;
    alarms++;
}

static void check_alarm_interrupts(int (*wait)(int way, int ms), int way) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    int seen = alarms, error = wait(way, FOR_EVER_MS);
    if (error != EINTR || alarms == seen) printf("way %d: error %d, not the alarm's\n", way, error);
}

/* Only libc's code, or the signal frame, can tell the first argument of these. */
static bool hides_first_argument(int way) {
    return (way >= 8 && way <= 11) || way == 13;
}

static void skip_if_libc_loses_first_arguments(void) {
    if (!CALLS_KEEP_FIRST_ARGUMENT && strverscmp(gnu_get_libc_version(), "2.41") >= 0)
        skip("here the result overwrites the first argument, and glibc 2.41 keeps no copy");
}

static void check_ways(void (*check)(int (*wait)(int way, int ms), int way), int ways,
                       bool hidden) {
    if (hidden) skip_if_libc_loses_first_arguments();
    start_sweeping();
    for (int way = 0; way < ways; way++)
        if (hides_first_argument(way) == hidden) check(wait_in_way, way);
}

SCENARIO(unwrapped_waits_run_their_time) {
    check_ways(check_runs_its_time, TIMED_WAYS, false);
}

SCENARIO(waits_that_only_libc_knows_run_their_time) {
    check_ways(check_runs_its_time, TIMED_WAYS, true);
}

SCENARIO(own_signals_interrupt_unwrapped_waits) {
    check_ways(check_alarm_interrupts, WAYS, false);
}

SCENARIO(own_signals_interrupt_waits_that_only_libc_knows) {
    check_ways(check_alarm_interrupts, WAYS, true);
}

/* Longer than any stream's buffer. */
static char long_text[80 * KIB];

static int use_stream_in_way(int way, int ms) {
    FILE *stream = way == 0 || way == 5 ? fdopen(socket_with_timeout(ms), "r")
                                        : fdopen(full_socket_with_timeout(ms), "w");
    memset(long_text, 'x', sizeof long_text - 1);
    errno = 0;
    if (way == 0) CHECK(fread(long_text, 1, sizeof long_text - 1, stream) == 0);
    if (way == 1) CHECK(fwrite(long_text, sizeof long_text, 1, stream) == 0);
    if (way == 2) CHECK(fputs(long_text, stream) == EOF);
    if (way == 3) CHECK(setvbuf(stream, NULL, _IONBF, 0) == 0 && fprintf(stream, "%d", way) < 0);
    if (way == 4) CHECK(fputc('x', stream) == 'x' && fflush(NULL) == EOF);
    if (way == 5) CHECK(setvbuf(stream, NULL, _IONBF, 0) == 0 && fgetc(stream) == EOF);
    return errno == EAGAIN ? 0 : errno;
}

static void *use_streams(void *unused) {
    for (int way = 0; way < 6; way++) check_runs_its_time(use_stream_in_way, way);
    return unused;
}

SCENARIO(streams_run_their_time) {
    start_sweeping();
    use_streams(NULL);
}

/* A FILE starts with 0xfbadXXXX, and so does each saved frame pointer on this stack. */
SCENARIO(a_stack_frame_is_not_taken_for_a_stream) {
    const size_t size = 256 * KIB;
    void *stack = (void *)(0xfbae0000 - size);
    CHECK(mmap(stack, size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == stack);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstack(&attributes, stack, size) == 0);
    start_sweeping();
    CHECK(pthread_create(&thread, &attributes, use_streams, NULL) == 0);
    join_thread(thread);
}

/* As a Rust program has. It has room for one signal frame. */
SCENARIO(waits_resume_beside_a_signal_stack) {
    size_t size = sysconf(_SC_MINSIGSTKSZ) + 2 * KIB;
    char *memory = map_anonymous(PAGE + size, MAP_PRIVATE);
    CHECK(mprotect(memory, PAGE, PROT_NONE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + PAGE, .ss_size = size}, NULL) == 0);
    start_sweeping();
    check_runs_its_time(wait_in_way, 0);
    check_runs_its_time(wait_in_way, 5);
}

static int open_ring(struct io_uring_params *parameters) {
    int ring = (int)syscall(SYS_io_uring_setup, 4, parameters);
    if (ring < 0 || !(parameters->features & IORING_FEAT_EXT_ARG)) skip("no io_uring");
    return ring;
}

/* Way 0 only waits. Way 1 submits a timeout request, and waits for that. */
static int wait_for_ring(int way, int ms) {
    struct io_uring_params parameters = {0};
    int ring = open_ring(&parameters);
    struct timespec span = span_of(ms);
    if (way == 0) {
        struct io_uring_getevents_arg extension = {.ts = (uintptr_t)&span};
        CHECK(syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                      &extension, sizeof extension) == -1);
        return errno == ETIME ? 0 : errno;
    }
    char *queues = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    *request =
        (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&span, .len = 1};
    *(unsigned *)(queues + parameters.sq_off.tail) = 1;
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L) == 1);
    return *(volatile unsigned *)(queues + parameters.cq_off.tail) == 1 ? 0 : EINTR;
}

SCENARIO(ring_waits_resume) {
    start_sweeping();
    for (int way = 0; way < 2; way++) check_runs_its_time(wait_for_ring, way);
    for (int way = 0; way < 2; way++) check_alarm_interrupts(wait_for_ring, way);
}

static void *drain_and_signal(void *descriptor) {
    char buffer[16 * KIB];
    while (read(*(int *)descriptor, buffer, sizeof buffer) > 0) {
        kill(getpid(), SIGWINCH);
        usleep(500);
    }
    return NULL;
}

/* A signal that is ignored by default stays pending during a stop, and interrupts nothing. */
static void check_write_is_whole(ssize_t (*write_all)(int, const void *, size_t)) {
    static int ends[2];
    char *data = map_anonymous(MIB, MAP_PRIVATE);
    CHECK(pipe(ends) == 0);
    start_sweeping();
    start_thread(drain_and_signal, ends);
    CHECK(write_all(ends[1], data, MIB) == MIB);
}

SCENARIO(unwrapped_writes_are_whole) {
    skip_if_libc_loses_first_arguments();
    check_write_is_whole(IN_LIBC(write));
}

static ssize_t write_with_long_offset(int descriptor, const void *data, size_t size) {
    return pwritev64v2(descriptor, &(struct iovec){(void *)data, size}, 1, -1, 0);
}

SCENARIO(writes_with_long_offsets_are_whole) {
    check_write_is_whole(write_with_long_offset);
}

static volatile int cleanups;

static void count_cleanup(void *unused) {
    (void)unused;
    cleanups++;
}

static void *wait_until_cancelled(void *way) {
    static char data[MIB];
    pthread_cleanup_push(count_cleanup, NULL);
    while (*(int *)way < WAYS) wait_in_way(*(int *)way, FOR_EVER_MS);
    for (int socket = socket_with_timeout(0);;) CHECK(write(socket, data, sizeof data) > 0);
    pthread_cleanup_pop(false);
    return NULL;
}

SCENARIO(resumed_calls_can_be_cancelled) {
    /* WAYS stands for a write that has moved some of its data. */
    int ways[] = {0, 5, 7, 10, 11, 13, 14, 15, 16, WAYS};
    start_sweeping();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        pthread_t thread = start_thread(wait_until_cancelled, &ways[i]);
        await_stops(2);
        CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
        CHECK(cleanups == (int)i + 1);
    }
}

static volatile int received;

static void *read_for_ever(void *descriptor) {
    for (char byte;;) received += read(*(int *)descriptor, &byte, 1) == 1;
    return NULL;
}

SCENARIO(cancellation_loses_no_byte) {
    if (strverscmp(gnu_get_libc_version(), "2.41") < 0) skip("glibc itself loses them before 2.41");
    start_sweeping();
    for (int turn = 0; turn < 100; turn++) {
        int ends[2], unread;
        CHECK(pipe(ends) == 0);
        received = 0;
        pthread_t reader = start_thread(read_for_ever, ends);
        usleep(1000);
        CHECK(write(ends[1], "x", 1) == 1 && pthread_cancel(reader) == 0);
        join_thread(reader);
        CHECK(ioctl(ends[0], FIONREAD, &unread) == 0 && unread + received == 1);
        close(ends[0]);
        close(ends[1]);
    }
}
