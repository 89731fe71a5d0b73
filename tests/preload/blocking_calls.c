#include "blocking_calls.h"

#include <aio.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "support.h"

static int silent_socket(void) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    return ends[0];
}

static int full_socket(void) {
    int socket = silent_socket();
    static const char filler[4 * KIB];
    while (send(socket, filler, sizeof filler, MSG_DONTWAIT) > 0) continue;
    return socket;
}

static int listener(void) {
    int listening = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un any = {AF_UNIX, ""};
    CHECK(bind(listening, (struct sockaddr *)&any, sizeof any.sun_family) == 0);
    CHECK(listen(listening, 1) == 0);
    return listening;
}

/* With a buffer already: allocating one would leave the caller's registers on the stack. */
static FILE *silent_stream(void) {
    static char buffer[4 * KIB];
    FILE *stream = fdopen(silent_socket(), "r");
    CHECK(setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0);
    return stream;
}

static FILE *full_stream(void) {
    FILE *stream = fdopen(full_socket(), "w");
    CHECK(setvbuf(stream, NULL, _IONBF, 0) == 0);
    return stream;
}

static FILE *unflushed_stream(void) {
    FILE *stream = fdopen(full_socket(), "w");
    CHECK(putc('x', stream) == 'x');
    return stream;
}

static FILE *locked_stream(void) {
    FILE *stream = silent_stream();
    flockfile(stream);
    return stream;
}

static int locked_file(void) {
    int holder = open("locked", O_CREAT | O_RDWR, 0600);
    CHECK(flock(holder, LOCK_EX) == 0);
    CHECK(fcntl(holder, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    return open("locked", O_RDWR);
}

static const char *fifo(void) {
    unlink("fifo");
    CHECK(mkfifo("fifo", 0600) == 0);
    return "fifo";
}

static void *held_mutex(void) {
    pthread_mutex_t *mutex = calloc(1, sizeof *mutex);
    CHECK(pthread_mutex_lock(mutex) == 0);
    return mutex;
}

static void *held_rwlock(void) {
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    CHECK(pthread_rwlock_wrlock(&lock) == 0);
    return &lock;
}

static void *barrier_for_two(void) {
    static pthread_barrier_t barrier;
    CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
    return &barrier;
}

static void *empty_semaphore(void) {
    static sem_t semaphore;
    CHECK(sem_init(&semaphore, 0, 0) == 0);
    return &semaphore;
}

static void *sleep_for_ever(void *unused) {
    for (;;) pause();
    return unused;
}

/* It ends when this process does. */
static pid_t waiting_child(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) _exit(close(ends[1]) + (int)read(ends[0], ends, 1));
    return child;
}

static void *pending_read(void) {
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1}, *list = &request;
    request.aio_fildes = silent_socket();
    CHECK(aio_read(&request) == 0);
    return &list;
}

void choose_arguments(const char *name, long chosen[CALL_ARGUMENTS]) {
    static long room[64], never[2] = {INT32_MAX};
    static struct iovec piece = {room, 1};
    static struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    static struct flock lock = {.l_type = F_WRLCK};
    static const sigset_t one_signal = {{1 << (SIGUSR2 - 1)}};
#define CALL(function, ...)                                                                        \
    if (strcmp(name, #function) == 0)                                                              \
    memcpy(chosen, (const long[CALL_ARGUMENTS]){__VA_ARGS__}, CALL_ARGUMENTS * sizeof *chosen)
    CALL(read, silent_socket(), (long)room, 1);
    CALL(readv, silent_socket(), (long)&piece, 1);
    CALL(preadv2, silent_socket(), (long)&piece, 1, -1);
    CALL(recv, silent_socket(), (long)room, 1);
    CALL(recvmsg, silent_socket(), (long)&message);
    CALL(write, full_socket(), (long)room, 1);
    CALL(send, full_socket(), (long)room, 1);
    CALL(accept, listener());
    CALL(eventfd_read, eventfd(0, 0), (long)room);
    CALL(open, (long)fifo(), O_RDONLY);
    CALL(fopen, (long)fifo(), (long)"r");
    CALL(flock, locked_file(), LOCK_EX);
    CALL(fcntl, locked_file(), F_OFD_SETLKW, (long)&lock);
    CALL(aio_suspend, (long)pending_read(), 1);
    CALL(poll, 0, 0, -1);
    CALL(nanosleep, (long)never);
    CALL(sigwait, (long)&one_signal, (long)room);
    CALL(waitpid, waiting_child());
    CALL(waitid, P_PID, waiting_child(), (long)room, WEXITED);
    CALL(syscall, SYS_futex, (long)room, FUTEX_WAIT_PRIVATE);
    CALL(pthread_mutex_lock, (long)held_mutex());
    CALL(pthread_mutex_timedlock, (long)held_mutex(), (long)never);
    CALL(pthread_rwlock_rdlock, (long)held_rwlock());
    CALL(pthread_rwlock_wrlock, (long)held_rwlock());
    CALL(pthread_cond_wait, (long)room, (long)held_mutex());
    CALL(pthread_cond_timedwait, (long)room, (long)held_mutex(), (long)never);
    CALL(pthread_barrier_wait, (long)barrier_for_two());
    CALL(pthread_join, (long)start_thread(sleep_for_ever, NULL));
    CALL(sem_wait, (long)empty_semaphore());
    CALL(mtx_lock, (long)held_mutex());
    CALL(cnd_wait, (long)room, (long)held_mutex());
    CALL(thrd_join, (long)start_thread(sleep_for_ever, NULL));
    CALL(getc, (long)silent_stream());
    CALL(__uflow, (long)silent_stream());
    CALL(fgets, (long)room, 8, (long)silent_stream());
    CALL(fread, (long)room, 1, 1, (long)silent_stream());
    CALL(getline, (long)room, (long)(room + 1), (long)silent_stream());
    CALL(__isoc99_fscanf, (long)silent_stream(), (long)"%ld", (long)room);
    CALL(putc, 'x', (long)full_stream());
    CALL(fputs, (long)"x", (long)full_stream());
    CALL(fprintf, (long)full_stream(), (long)"%d", 1);
    CALL(fflush, (long)unflushed_stream());
    CALL(fclose, (long)unflushed_stream());
    CALL(flockfile, (long)locked_stream());
}
