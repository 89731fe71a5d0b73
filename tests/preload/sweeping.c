#include "sweeping.h"

#include <stdatomic.h>

static atomic_bool done;
static pthread_t sweeper;

static void *keep_sweeping(void *unused) {
    while (!done) sweep();
    return unused;
}

char *map_at(uintptr_t address, size_t size) {
    char *memory =
        mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory == (char *)address);
    return memory;
}

void start_sweeps(void) {
    /* The reading outlasts a time slice, so the program runs during it even on the same CPU. */
    const size_t ballast = 32 * MIB;
    memset(map_at(BALLAST_ADDRESS, ballast), 1, ballast);
    sweeper = start_thread(keep_sweeping, NULL);
}

void stop_sweeps(void) {
    done = true;
    join_thread(sweeper);
}

NOINLINE void move_word(void *volatile *to, void *volatile *from) {
    *to = *from;
}
