#include "sweeping.h"

#include <stdatomic.h>

static atomic_bool done;
static pthread_t sweeper;

static void *keep_sweeping(void *unused) {
    while (!done) sweep();
    return unused;
}

/* With enough to scan that most of the time is spent marking. */
void start_sweeps(void) {
    memset(map_anonymous(8 * MIB, MAP_PRIVATE), 1, 8 * MIB);
    sweeper = start_thread(keep_sweeping, NULL);
}

void stop_sweeps(void) {
    done = true;
    join_thread(sweeper);
}

NOINLINE void move_word(void *volatile *to, void *volatile *from) {
    *to = *from;
}
