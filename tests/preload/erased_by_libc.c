/* Memory that libc unmaps past our wrappers, just after a pointer was copied out of it. */
#include <dlfcn.h>
#include <signal.h>

#include "sweeping.h"

static void *volatile *early_slot;

/* Waits until the sweep has probably passed the early slot, which lies below everything else. */
static void let_marking_begin(void) {
    static unsigned turn;
    for (uint64_t seen = counters().sweeps; counters().sweeps == seen;) usleep(50);
    usleep(200 + turn++ % 8 * 100);
}

static void *return_pointer(void *thread_id) {
    *(volatile pid_t *)thread_id = gettid();
    return *early_slot;
}

static void await_whole_sweep(void) {
    for (uint64_t end = counters().sweeps + 2; counters().sweeps < end;) usleep(200);
}

static void leave_by_join(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    /* Too large for glibc to keep. */
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, 64 * MIB) == 0);
    volatile pid_t thread_id = 0;
    CHECK(pthread_create(&thread, &attributes, return_pointer, (void *)&thread_id) == 0);
    /* Once it has ended, its result is in its stack. */
    while (thread_id == 0 || tgkill(getpid(), thread_id, 0) == 0) usleep(200);
    await_whole_sweep();
    *early_slot = NULL;
    let_marking_begin();
    CHECK(pthread_join(thread, (void **)early_slot) == 0);
}

static void copy_out(void *volatile *slot) {
    let_marking_begin();
    move_word(early_slot, slot);
}

static void leave_by_destructor(void) {
    void *module = dlopen(arguments[2], RTLD_NOW);
    CHECK(module != NULL);
    move_word(dlsym(module, "plugin_slot"), early_slot);
    *(void **)dlsym(module, "plugin_at_unload") = copy_out;
    await_whole_sweep();
    *early_slot = NULL;
    CHECK(dlclose(module) == 0);
}

/* erased_by_libc join|destructor keep|drop PLUGIN */
SCENARIO(erased_by_libc) {
    enum { TRIALS = 16 };
    static char ballast[16 * MIB];
    early_slot = (void **)map_at(MIB, PAGE);
    memset(opaque(ballast), 1, sizeof ballast);
    opaque(malloc(BLOCK_BYTES));
    hidden address = free_leaving_pointer(early_slot, BLOCK_BYTES, 0);
    if (strcmp(arguments[1], "drop") == 0) *early_slot = NULL;
    scrub();
    sweep();
    start_sweeps();
    for (int trial = 0; trial < TRIALS; trial++) {
        strcmp(arguments[0], "join") == 0 ? leave_by_join() : leave_by_destructor();
        scrub();
    }
    stop_sweeps();
    puts(is_reissued(address, BLOCK_BYTES) ? "reissued" : "withheld");
}
