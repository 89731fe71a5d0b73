/* Calls that reach us while libc, the loader or we ourselves are half way through something.
 * The argument is the path of nss_callback.c's module. Every scenario passes on glibc too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <link.h>
#include <nss.h>
#include <signal.h>
#include <sys/sendfile.h>

#include "../arch/single_steps.h"
#include "support.h"

/* Ends a deadlock. */
enum { PATIENCE_S = 20 };

static FILE *stream;
static int line_pipe[2];

static void *read_long_line(void *unused) {
    char *line = NULL;
    size_t room = 0;
    CHECK(getline(&line, &room, stream) > 0);
    free(line);
    return unused;
}

static void *flush_all(void *unused) {
    fflush(NULL);
    return unused;
}

static void *write_long_line(void *unused) {
    static char line[60 * KIB];
    line[sizeof line - 1] = '\n';
    usleep(100000);
    CHECK(write(line_pipe[1], line, sizeof line) == sizeof line);
    return unused;
}

/* fork waits for fflush, which waits for getline, which then allocates. */
SCENARIO(fork_while_stdio_allocates) {
    alarm(PATIENCE_S);
    CHECK(pipe(line_pipe) == 0 && (stream = fdopen(line_pipe[0], "r")) != NULL);
    start_thread(read_long_line, NULL);
    usleep(50000);
    start_thread(flush_all, NULL);
    usleep(50000);
    start_thread(write_long_line, NULL);
    pid_t child = fork();
    if (child == 0) alarm(PATIENCE_S);
    /* Neither process may be left with the list of streams locked. */
    join_thread(start_thread(flush_all, NULL));
    child == 0 ? _exit(0) : check_child_succeeds(child);
}

/* Any that remain after a sweep have been lost. */
static uint64_t unswept_bytes(void) {
    struct minesweeper_counters now = counters();
    return now.quarantined_bytes - now.pinned_bytes;
}

static void set_user(int signal_number) {
    (void)signal_number;
    if (setuid(getuid()) != 0) _exit(1);
}

/* setuid retires our threads, which frees blocks. It lands on each instruction of free in turn. */
SCENARIO(setuid_in_a_handler_during_free) {
    enum { SIZE = 40 };
    for (int steps = 1; steps <= INSTRUCTIONS_IN_FREE; steps++) {
        void *first = malloc(SIZE), *second = malloc(SIZE);
        sweep();
        free(opaque(first));
        call_interrupted(free, second, steps, set_user);
        sweep();
        CHECK(unswept_bytes() == 0);
    }
}

static void *open_module(void *unused) {
    CHECK(dlopen(arguments[0], RTLD_NOW) != NULL);
    return unused;
}

static int churn_while_another_opens(struct dl_phdr_info *module, size_t size, void *opener) {
    (void)module, (void)size;
    *(pthread_t *)opener = start_thread(open_module, NULL);
    usleep(100000);
    churn(24 * MIB);
    return 1;
}

SCENARIO(first_sweep_in_dl_iterate_phdr) {
    pthread_t opener;
    alarm(PATIENCE_S);
    dl_iterate_phdr(churn_while_another_opens, &opener);
    join_thread(opener);
    churn(24 * MIB);
    CHECK(!is_protected() || count_entries("/proc/self/task") > 1);
}

/* Enough copies of the module that the loader's table of TLS modules has to grow. */
SCENARIO(first_sweep_in_dlopen) {
    int module = open(arguments[0], O_RDONLY);
    for (int i = 0; i < 70; i++) {
        char path[32];
        int copy = memfd_create("module", 0);
        CHECK(sendfile(copy, module, &(off_t){0}, 16 * MIB) > 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
        /* Retires our threads. */
        CHECK(seteuid(geteuid()) == 0);
        CHECK(dlopen(path, RTLD_NOW) != NULL);
    }
}

static void *churn_much(void *unused) {
    churn(150 * MIB);
    return unused;
}

static void let_another_thread_churn(void) {
    join_thread(start_thread(churn_much, NULL));
    puts("looked up");
}

SCENARIO(sweeps_go_on_during_initgroups) {
    void (**during_lookup)(void) = dlsym(dlopen(arguments[0], RTLD_NOW), "during_lookup");
    CHECK(during_lookup != NULL && __nss_configure_lookup("initgroups", "callback") == 0);
    *during_lookup = let_another_thread_churn;
    churn(24 * MIB);
    CHECK(initgroups("nobody", getgid()) == 0 || errno == EPERM);
    CHECK(peak_resident_bytes() < 100 * MIB);
    check_guarantee();
}
