/* A resumed call ends as the kernel would have ended it, and needs no other kind of call. */
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "signals/stops.h"
#include "systemwide/restrictions.h"

static void *drain(void *descriptor) {
    char buffer[16 * KIB];
    while (read(*(int *)descriptor, buffer, sizeof buffer) > 0) usleep(500);
    return NULL;
}

SCENARIO(messages_are_whole_where_sendto_is_forbidden) {
    static int ends[2];
    struct iovec piece = {map_anonymous(MIB, MAP_PRIVATE), MIB};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    start_sweeping();
    start_thread(drain, ends);
    filter_call(SYS_sendto, SECCOMP_RET_KILL_PROCESS);
    CHECK(sendmsg(ends[1], &message.msg_hdr, 0) == MIB);
    CHECK(sendmmsg(ends[1], &message, 1, 0) == 1 && message.msg_len == MIB);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal_number) {
    (void)signal_number;
    alarms++;
}

SCENARIO(signals_arrive_where_masks_are_forbidden) {
    start_sweeping();
    CHECK(signal(SIGALRM, count_alarm) != SIG_ERR);
    filter_call(SYS_rt_sigprocmask, SECCOMP_RET_ERRNO | EPERM);
    char byte;
    CHECK(read(socket_with_timeout(WAIT_MS), &byte, 1) == -1 && errno == EAGAIN);
    CHECK(poll(NULL, 0, WAIT_MS) == 0);
    CHECK(raise(SIGALRM) == 0 && alarms == 1);
}

static int peer;

static void reset_peer(void) {
    struct linger at_once = {1, 0};
    CHECK(setsockopt(peer, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) == 0);
    close(peer);
}

static void check_reset_is_kept(void *(*reset)(void *), void *argument) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &size) == 0 &&
          connect(client, (void *)&address, size) == 0);
    peer = accept(listener, NULL, NULL);
    CHECK(write(peer, "x", 1) == 1);
    pthread_t thread = start_thread(reset, argument);
    char text[8];
    CHECK(recv(client, text, sizeof text, MSG_WAITALL) == 1);
    CHECK(recv(client, text, sizeof text, 0) == -1 && errno == ECONNRESET);
    join_thread(thread);
    CHECK(close(client) == 0 && close(listener) == 0);
}

static void *reset_later(void *unused) {
    usleep(WAIT_MS * 1000);
    reset_peer();
    return unused;
}

SCENARIO(a_reset_is_kept_for_the_next_call) {
    start_sweeping();
    check_reset_is_kept(reset_later, NULL);
}

/* The receiver looks at its socket as it leaves a stop, and may see the reset half done. */
static void *reset_after_a_stop(void *random) {
    uint64_t stops = counters().stops;
    while (is_protected() && counters().stops == stops) continue;
    for (volatile uint64_t delay = next_random(random) % 8000; delay > 0; delay--) continue;
    reset_peer();
    return NULL;
}

SCENARIO(a_reset_that_races_a_stop_is_kept) {
    uint64_t random = 1;
    start_sweeping();
    for (int turn = 0; turn < 500; turn++) check_reset_is_kept(reset_after_a_stop, &random);
}

SCENARIO(a_unix_connect_times_out_with_eagain) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), late = socket(AF_UNIX, SOCK_STREAM, 0);
    /* A bare family asks for an unused abstract name. */
    CHECK(bind(listener, (void *)(void *)&address, sizeof address.sun_family) == 0 &&
          listen(listener, 0) == 0);
    CHECK(getsockname(listener, (void *)&address, &size) == 0);
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, size) == 0);
    struct timeval timeout = {0, WAIT_MS * 1000L};
    CHECK(setsockopt(late, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
    start_sweeping();
    CHECK(connect(late, (void *)&address, size) == -1 && errno == EAGAIN);
}

static sigjmp_buf escape;

static void jump_out(int signal_number) {
    siglongjmp(escape, signal_number);
}

/* libc's call then lies where the first one lay, but has passed no wrapper. */
static NOINLINE int poll_from_deeper_frame(int ms) {
    char depth[256];
    opaque(depth);
    int result = IN_LIBC(poll)(NULL, 0, ms);
    opaque(depth);
    return result;
}

SCENARIO(a_wait_that_was_jumped_out_of_shortens_no_other) {
    enum { FIRST_MS = 100 };
    start_sweeping();
    CHECK(signal(SIGALRM, jump_out) != SIG_ERR);
    if (sigsetjmp(escape, true) == 0) {
        ualarm(FIRST_MS * 1000, 0);
        poll(NULL, 0, FOR_EVER_MS);
    }
    long began = now_ms();
    CHECK(poll_from_deeper_frame(FIRST_MS) == 0);
    CHECK(now_ms() - began >= FIRST_MS);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static struct timespec far_off;
static sem_t has_mutex;

static void wait_for_condition(void *unused) {
    (void)unused;
    pthread_mutex_lock(&mutex);
    sem_post(&has_mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &far_off) == 0);
    pthread_mutex_unlock(&mutex);
}

static void *wait_until_cancelled(void *semaphore) {
    pthread_cleanup_push(wait_for_condition, NULL);
    sem_timedwait(semaphore, &far_off);
    pthread_cleanup_pop(false);
    return NULL;
}

/* Both waits are one system call, from about one depth. If the second were resumed on the first's
 * address, it would miss its signal. */
SCENARIO(a_cancelled_wait_lends_its_address_to_no_other) {
    sem_t never_posted;
    CHECK(sem_init(&never_posted, 0, 0) == 0 && sem_init(&has_mutex, 0, 0) == 0);
    far_off.tv_sec = time(NULL) + 10 * FOR_EVER_MS / 1000;
    start_sweeping();
    pthread_t thread = start_thread(wait_until_cancelled, &never_posted);
    await_stops(2);
    CHECK(pthread_cancel(thread) == 0 && sem_wait(&has_mutex) == 0);
    pthread_mutex_lock(&mutex);
    await_stops(4);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    join_thread(thread);
}

/* The sleep may be failed, but must not run out by the time of day. */
SCENARIO(a_sleep_keeps_its_clock) {
    const struct timespec span = {0, WAIT_MS * 1000000L};
    int (*sleep_unseen)(clockid_t, int, const struct timespec *, struct timespec *) =
        IN_LIBC(clock_nanosleep);
    clockid_t standing_still;
    pid_t child = fork();
    if (child == 0) _exit(raise(SIGSTOP));
    CHECK(waitpid(child, NULL, WUNTRACED) == child);
    CHECK(clock_getcpuclockid(child, &standing_still) == 0);
    start_sweeping();
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL) == 0);
    ualarm(10 * WAIT_MS * 1000, 10 * WAIT_MS * 1000);
    int error = sleep_unseen(standing_still, 0, &span, NULL);
    CHECK(kill(child, SIGKILL) == 0 && error == EINTR);
}

static void *send_ignored_signals(void *thread) {
    for (;;) pthread_kill(*(pthread_t *)thread, SIGCHLD);
    return NULL;
}

SCENARIO(an_ignored_signal_leaves_epoll_alone) {
    static pthread_t waiter;
    waiter = pthread_self();
    start_sweeping();
    start_thread(send_ignored_signals, &waiter);
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 4 * WAIT_MS) == 0);
    sigset_t none;
    sigemptyset(&none);
    CHECK(epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, 4 * WAIT_MS, &none) == 0);
}
