/* Threads that use the heap at the very end of their lives. glibc then reuses their stacks. */
#include <limits.h>

#include "support.h"

static pthread_key_t key;

static void allocate_in_last_round(void *value) {
    static _Thread_local int rounds;
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, value);
    else
        free(opaque(malloc(strtoul(arguments[0], NULL, 10))));
}

static void *allocate_now_and_later(void *unused) {
    free(opaque(malloc(100)));
    pthread_setspecific(key, &key);
    return unused;
}

/* glibc frees the text of an unknown error after all destructors have run. */
static void *leave_a_block_to_glibc(void *unused) {
    enum { UNKNOWN_ERROR = 12345 };
    CHECK(opaque(strerror(UNKNOWN_ERROR)) != NULL);
    return unused;
}

static void *allocate_large(void *unused) {
    free(opaque(malloc(100 * KIB)));
    return unused;
}

static void run_in_turn(void *(*run)(void *), int threads) {
    for (int i = 0; i < threads; i++) join_thread(start_thread(run, NULL));
    /* A new stack, beside the one that was reused. */
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 * MIB);
    CHECK(pthread_create(&thread, &attributes, allocate_large, NULL) == 0);
    join_thread(thread);
    CHECK(!is_protected() || counters().released_bytes > 0);
    check_guarantee();
}

/* Argument: the size. */
SCENARIO(malloc_in_last_destructor) {
    CHECK(pthread_key_create(&key, allocate_in_last_round) == 0);
    run_in_turn(allocate_now_and_later, 3000);
}

SCENARIO(free_after_destructors) {
    run_in_turn(leave_a_block_to_glibc, 70000);
}
