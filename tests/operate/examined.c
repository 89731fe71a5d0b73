/* A process for debuggers, profilers and checkpoints to work on. */
#include <sys/stat.h>

#include "../preload/support.h"

enum { BLOCK_BYTES = 3000, POLL_MICROSECONDS = 10000 };

static void *volatile dangling;

static void wait_for_file(const char *path) {
    while (access(path, F_OK) != 0) usleep(POLL_MICROSECONDS);
}

static void wait_for_unrequested_sweeps(void) {
    uint64_t before = counters().sweeps;
    while (counters().sweeps < before + 2) usleep(POLL_MICROSECONDS);
}

/* In one write, so that a debugger's own output cannot land inside the line. */
static void say(const char *line) {
    CHECK(write(STDOUT_FILENO, line, strlen(line)) == (ssize_t)strlen(line));
}

static ino_t standard_input(void) {
    struct stat file;
    CHECK(fstat(STDIN_FILENO, &file) == 0);
    return file.st_ino;
}

/* Pins a block, says "ready", and checks the block once the file exists. Another thread causes
 * sweeps before and after the wait, and during it unless `rests`. */
static void hold_until(const char *path, bool rests) {
    CHECK(is_protected());
    ino_t input = standard_input();
    keep_slab_of(BLOCK_BYTES);
    hidden address = free_leaving_pointer(&dangling, BLOCK_BYTES, 0);
    start_churner();
    wait_for_unrequested_sweeps();
    if (rests) {
        stop_churner();
        sweep();
    }
    say("ready\n");
    if (path != NULL) wait_for_file(path);
    if (rests) start_churner();
    wait_for_unrequested_sweeps();
    stop_churner();
    CHECK(!is_reissued(address, BLOCK_BYTES));
    check_guarantee();
    CHECK(counters().protection == MINESWEEPER_PROTECTION_ACTIVE);
    CHECK(standard_input() == input);
    say("the guarantee held\n");
}

/* [FILE] */
SCENARIO(hold) {
    hold_until(arguments[0], false);
}

/* FILE */
SCENARIO(hold_at_rest) {
    hold_until(arguments[0], true);
}

NOINLINE void after_free(void) {
    opaque(NULL);
}

NOINLINE void stale_write(void) {
    *(volatile char *)dangling = 1;
    opaque(NULL);
}

/* SIZE */
SCENARIO(write_after_free) {
    free_leaving_pointer(&dangling, strtoul(arguments[0], NULL, 10), 0);
    after_free();
    churn(4 * MIB);
    sweep();
    stale_write();
}

SCENARIO(allocate) {
    keep_slab_of(BLOCK_BYTES);
    hidden address = free_leaving_pointer(&dangling, BLOCK_BYTES, 0);
    printf("reissued=%d\n", is_reissued(address, BLOCK_BYTES));
    churn(4 * MIB);
}
