/* Bugs for the reports to find. The tests look for the comments that start with "at:". */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>

#include "../preload/support.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the bugs are planted. */
static void *volatile stale_session, *volatile stale_table[300];
static _Thread_local void *volatile stale_per_thread;

static long report_pins(void) {
    __typeof__(minesweeper_report_pins) *report = dlsym(RTLD_DEFAULT, "minesweeper_report_pins");
    scrub();
    return report();
}

static NOINLINE void open_session(void) {
    stale_session = strdup("a session, long enough to have a size of its own"); /* at: allocation */
}

static NOINLINE void close_session(void) {
    free(stale_session); /* at: free */
}

SCENARIO(variable) {
    open_session();
    close_session();
    scrub();
}

SCENARIO(variable_then_stderr_closed) {
    scenario_variable();
    fclose(stderr);
}

SCENARIO(variable_cleared) {
    scenario_variable();
    printf("%ld ", report_pins());
    stale_session = NULL;
    printf("%ld\n", report_pins());
}

SCENARIO(double_free) {
    scenario_variable();
    free(stale_session); /* at: second free */
}

static atomic_int holder_id;

/* It keeps running, so the kernel cannot say where its stack pointer is. */
static void *hold_pointers(void *unused) {
    void *volatile local;
    free_leaving_pointer(&local, 5000, 0);
    free_leaving_pointer(&stale_per_thread, 3000, 0);
    scrub();
    for (holder_id = gettid(); holder_id != 0;) continue;
    return unused;
}

SCENARIO(every_place) {
    void *volatile local;
    int file = memfd_create("shared\ncache", 0);
    CHECK(ftruncate(file, PAGE) == 0);
    void *volatile *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void *volatile *node = calloc(1, 100); /* at: holder */
    for (size_t i = 1; i <= 5; i++) free_leaving_pointer(&stale_table[i], 40000, 0);
    free_leaving_pointer(&node[3], 10000, 16);
    free_leaving_pointer(&local, 7000, 0);
    free_leaving_pointer(mapped, 2000, 0);
    free_leaving_pointer((void *volatile *)&program_invocation_short_name, 1000, 0);
    start_thread(hold_pointers, NULL);
    while (holder_id == 0) usleep(1000);
    printf("%d %d %ld\n", getpid(), holder_id, report_pins());
    /* One report is enough. */
    fflush(stdout);
    _exit(0);
}

SCENARIO(many_pointers) {
    for (size_t i = 0; i < 300; i++) free_leaving_pointer(&stale_table[i], i == 200 ? 9000 : 90, 0);
    scrub();
}

SCENARIO(reports_among_busy_threads) {
    scenario_variable();
    start_churner();
    for (int round = 0; round < 10; round++) {
        CHECK(report_pins() >= 1);
        pid_t child = fork();
        if (child == 0) _exit(report_pins() >= 1 ? 0 : 1);
        check_child_succeeds(child);
    }
    stop_churner();
    CHECK(sweep() == 0 && counters().released_bytes > 0);
}

/* Not allowed, but common. */
static void exit_at_once(int signal_number) {
    (void)signal_number;
    exit(0); /* NOLINT(bugprone-signal-handler) */
}

SCENARIO(exit_from_handler) {
    signal(SIGALRM, exit_at_once);
    ualarm(5000, 0);
    for (;;) churn(MIB);
}

static NOINLINE void write_late(size_t offset) {
    ((volatile char *)stale_session)[offset] = 1;
}

/* SIZE OFFSET: writes to a block that has been through sweeps, then lets go of it. */
SCENARIO(write) {
    size_t size = strtoul(arguments[0], NULL, 10), offset = strtoul(arguments[1], NULL, 10);
    free_leaving_pointer(&stale_session, size, 0);
    CHECK(sweep() == 0);
    write_late(offset);
    CHECK(sweep() == 0 && sweep() == 0 && counters().writes_after_free == 0);
    stale_session = NULL;
    scrub();
    CHECK(sweep() == 0);
    printf("%d\n", (int)counters().writes_after_free);
}

SCENARIO(write_then_carry_on) {
    scenario_variable();
    write_late(9);
    stale_session = NULL;
    scrub();
    churn(32 * MIB);
    _exit(0);
}

SCENARIO(write_then_exit) {
    scenario_variable();
    write_late(9);
}

SCENARIO(many_writes) {
    for (size_t i = 0; i < 300; i++) {
        free_leaving_pointer(&stale_table[i], 90, 0);
        *(volatile char *)stale_table[i] = 1;
    }
    scrub();
}

SCENARIO(calloc_after_write) {
    size_t size = strtoul(arguments[0], NULL, 10);
    /* A program's first few large blocks come from another arena than the later ones. */
    free(opaque(malloc(MIB)));
    volatile hidden address = free_leaving_pointer(&stale_session, size, 0);
    memset(stale_session, 'x', size);
    stale_session = NULL;
    scrub();
    CHECK(sweep() == 0);
    for (int tries = 0; tries < 5000; tries++) {
        char *block = calloc(1, size);
        CHECK(is_filled(block, 0, size));
        if (HIDE(block) - address < size || address - HIDE(block) < size) return;
    }
    CHECK(!"the block came back");
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
