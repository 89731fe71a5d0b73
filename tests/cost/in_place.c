/* Memory outside the heap is read in place only when nothing can take it away. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "arch/own_syscall.h"
#include "shapes.h"

#define ARENA_BYTES (16 * MIB)

static atomic_bool finished;

static void *unmap_unseen(void *unused) {
    while (!finished) {
        char *arena = memset(map_anonymous(ARENA_BYTES, MAP_PRIVATE), 1, ARENA_BYTES);
        CHECK(call_without_libc(SYS_munmap, (long)arena, ARENA_BYTES, 0) == 0);
    }
    return unused;
}

SCENARIO(unmapped_behind_the_wrappers) {
    pthread_t thread = start_thread(unmap_unseen, NULL);
    for (int i = 0; i < 150; i++) {
        churn(KIB);
        sweep();
    }
    finished = true;
    join_thread(thread);
    CHECK(counters().sweeps > 0);
}

static void *wait_for_ever(void *unused) {
    for (;;) pause();
    return unused;
}

int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static int leave_at_once(void *unused) {
    return unused != NULL;
}

/* private|shared alone|accompanied|clone|__clone. The last two make a task that is no thread but
 * shares the memory: nothing tells the library when that has gone. */
SCENARIO(pointer_in_an_arena) {
    enum { SIZE = 3000, GUARD_INSTALL = 102 };
    if (argument_is(1, "accompanied")) start_thread(wait_for_ever, NULL);
    if (argument_is(1, "clone") || argument_is(1, "__clone")) {
        __typeof__(clone) *start = argument_is(1, "clone") ? clone : __clone;
        char *stack = map_anonymous(MIB, MAP_PRIVATE) + MIB;
        check_child_succeeds(start(leave_at_once, stack, CLONE_VM | SIGCHLD, NULL));
    }
    int flags = argument_is(0, "shared") ? MAP_SHARED : MAP_PRIVATE;
    char *arena = memset(map_anonymous(ARENA_BYTES, flags), 1, ARENA_BYTES);
    /* Where the kernel has guards, one is listed like a page that holds data. */
    if (flags == MAP_PRIVATE) madvise(arena + MIB, PAGE, GUARD_INSTALL);
    void *volatile *slot = (void *volatile *)(arena + ARENA_BYTES / 2);
    keep_slab_of(SIZE);
    hidden address = free_leaving_pointer(slot, SIZE, 0);
    CHECK(!is_reissued(address, SIZE));
    *slot = NULL;
    CHECK(is_reissued(address, SIZE));
}
