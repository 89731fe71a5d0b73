/* Children, exits and signals. Every scenario passes on glibc too. */
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../arch/own_syscall.h"
#include "support.h"

static int live_as_child(void *unused) {
    (void)unused;
    uint64_t sweeps = counters().sweeps;
    churn(24 * MIB);
    /* The trigger depends on how busy the machine is. */
    for (int i = 0; i < 8 && is_protected() && counters().sweeps == sweeps; i++) churn(8 * MIB);
    CHECK(!is_protected() || counters().sweeps > sweeps);
    CHECK(peak_resident_bytes() < 100 * MIB);
    _exit(0);
}

static void finish_fork(pid_t child) {
    child == 0 ? (void)live_as_child(NULL) : check_child_succeeds(child);
}

SCENARIO(fork_during_sweeps) {
    start_churner();
    for (int i = 0; i < 25; i++) finish_fork(fork());
    stop_churner();
}

SCENARIO(guarantee_in_child) {
    churn(24 * MIB);
    pid_t child = fork();
    child == 0 ? check_guarantee() : check_child_succeeds(child);
}

SCENARIO(daemon) {
    churn(24 * MIB);
    CHECK(daemon(1, 1) == 0);
    churn(300 * MIB);
    CHECK(peak_resident_bytes() < 100 * MIB);
    check_guarantee();
    puts("finished");
}

SCENARIO(children_without_handlers) {
    char *stack = map_anonymous(MIB, MAP_PRIVATE) + MIB;
    for (int i = 0; i < 5; i++) {
        churn(8 * MIB);
        finish_fork(_Fork());
        churn(8 * MIB);
        finish_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
        churn(8 * MIB);
        check_child_succeeds(clone(live_as_child, stack, SIGCHLD, NULL));
    }
}

SCENARIO(fork_behind_our_back) {
    churn(24 * MIB);
    sweep();
    finish_fork((pid_t)call_without_libc(FORK_CALL, SIGCHLD, 0, 0));
}

/* NOLINTBEGIN(clang-analyzer-*): real programs do change their credentials after vfork. */
SCENARIO(vfork_and_spawn) {
    for (volatile int i = 0; i < 10; i++) {
        churn(8 * MIB);
        pid_t child = vfork();
        if (child == 0) _exit((int)syscall(SYS_setgid, getgid()));
        check_child_succeeds(child);
        CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL},
                           (char *[]){NULL}) == 0);
        check_child_succeeds(child);
    }
    check_guarantee();
}
/* NOLINTEND(clang-analyzer-*) */

static void allocate_in_handler(void) {
    churn(MIB);
}

static void register_early(void) {
    pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
}

/* Before anything has allocated; so every fork here has handlers that do. */
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = register_early;

static void *outlive_main(void *unused) {
    usleep(50000);
    churn(300 * MIB);
    CHECK(peak_resident_bytes() < 100 * MIB);
    check_guarantee();
    /* Left for exit to flush. */
    fputs("finished\n", fdopen(STDOUT_FILENO, "w"));
    return unused;
}

SCENARIO(main_exits_first) {
    churn(24 * MIB);
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

SCENARIO(main_exits_alone) {
    churn(24 * MIB);
    fputs("finished\n", fdopen(STDOUT_FILENO, "w"));
    pthread_exit(NULL);
}

SCENARIO(signals_reach_the_program) {
    sigset_t set;
    int received;
    churn(24 * MIB);
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    churn(24 * MIB);
    CHECK(sigwait(&set, &received) == 0 && received == SIGTERM);
}

SCENARIO(descriptors_are_the_programs) {
    for (int i = 0; i < 300; i++) {
        closefrom(3);
        churn(200 * KIB);
        for (int expected = 3; expected < 8; expected++)
            CHECK(open("/proc/self/exe", O_RDONLY) == expected);
        churn(200 * KIB);
        for (int file = 3; file < 8; file++) CHECK(lseek(file, 0, SEEK_CUR) == 0);
    }
    check_guarantee();
}

SCENARIO(pipes_are_not_held_open) {
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    churn(24 * MIB);
    sweep();
    close(ends[1]);
    CHECK(read(ends[0], ends, 1) == 0);
}

static void *free_a_little(void *block) {
    free(block);
    for (int i = 0; i < 20; i++) free(opaque(malloc(4 + 700 * i)));
    return NULL;
}

SCENARIO(bookkeeping_is_bounded) {
    for (int i = 0; i < 3000; i++) join_thread(start_thread(free_a_little, malloc(10000)));
    for (int i = 0; i < 10000000; i++) free(opaque(malloc(4)));
    CHECK(peak_resident_bytes() < 50 * MIB);
}

static NOINLINE void free_with_advice(int advice) {
    void *block = aligned_alloc(PAGE, MIB);
    CHECK(madvise(block, MIB, advice) == 0);
    free(block);
}

SCENARIO(fork_advice_ends_with_the_block) {
    enum { BLOCKS = 16 };
    static char *blocks[BLOCKS];
    /* Keeps glibc from reusing the pages too. */
    mallopt(M_MMAP_THRESHOLD, MIB / 2);
    free_with_advice(MADV_DONTFORK);
    free_with_advice(MADV_WIPEONFORK);
    scrub();
    churn(24 * MIB);
    sweep();
    for (int i = 0; i < BLOCKS; i++) memset(blocks[i] = malloc(MIB), 1, MIB);
    pid_t child = fork();
    for (int i = 0; i < BLOCKS; i++) CHECK(is_filled(blocks[i], 1, MIB));
    child == 0 ? _exit(0) : check_child_succeeds(child);
}
