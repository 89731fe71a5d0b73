/* Programs whose freed memory should go back to the kernel. Each prints how far it has grown. */
#include <sys/prctl.h>

#include "chain.h"
#include "footprint.h"

enum { SWEEPS = 4, MOST_THREADS = 100 };

static size_t at_start;
static pthread_barrier_t all_idle, may_exit;

static void begin(void) {
    /* Where the machine uses huge pages unasked, each thread's stack could count for 2 MiB. */
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    at_start = status_bytes("VmRSS");
}

static void print_growth(const char *name, const char *field) {
    printf("%s=%ld\n", name, (long)(status_bytes(field) - at_start));
}

static void settle(void) {
    scrub();
    for (int i = 0; i < SWEEPS; i++) CHECK(sweep() == 0);
}

static struct chain fill(size_t size, size_t bytes) {
    struct chain chain = {.size = size, .filled = true};
    chain_grow(&chain, bytes);
    CHECK(chain.usable_bytes >= bytes);
    return chain;
}

/* Arguments: the bytes to fill with each size, then the sizes. It asks for no sweep. */
SCENARIO(changing_sizes) {
    begin();
    for (int index = 1; arguments[index] != NULL; index++) {
        struct chain chain = fill(number_argument(index), number_argument(0));
        chain_free_newest(&chain, chain.count);
    }
    print_growth("peak", "VmHWM");
}

/* Arguments: the bytes to fill, and the size. */
SCENARIO(few_survivors) {
    begin();
    struct chain chain = fill(number_argument(1), number_argument(0));
    print_growth("full", "VmRSS");
    chain_thin(&chain, 100);
    settle();
    print_growth("thinned", "VmRSS");
    chain_check(&chain);
}

static void *use_many_sizes_and_idle(void *unused) {
    for (size_t size = 16; size <= 64 * KIB; size += size / 6) {
        struct chain chain = fill(size, 2 * size + 32 * KIB);
        chain_free_newest(&chain, chain.count);
    }
    scrub();
    pthread_barrier_wait(&all_idle);
    pthread_barrier_wait(&may_exit);
    return unused;
}

/* Starts as many as the scenario's first argument says, and returns that number once all idle. */
static size_t start_idle_threads(pthread_t threads[MOST_THREADS], void *(*run)(void *)) {
    size_t count = number_argument(0);
    CHECK(count <= MOST_THREADS);
    begin();
    CHECK(pthread_barrier_init(&all_idle, NULL, count + 1) == 0);
    CHECK(pthread_barrier_init(&may_exit, NULL, count + 1) == 0);
    for (size_t i = 0; i < count; i++) threads[i] = start_thread(run, NULL);
    pthread_barrier_wait(&all_idle);
    return count;
}

static void end_idle_threads(const pthread_t *threads, size_t count) {
    pthread_barrier_wait(&may_exit);
    for (size_t i = 0; i < count; i++) join_thread(threads[i]);
}

/* Argument: the number of threads. */
SCENARIO(idle_threads) {
    pthread_t threads[MOST_THREADS];
    size_t count = start_idle_threads(threads, use_many_sizes_and_idle);
    settle();
    print_growth("idle", "VmRSS");
    end_idle_threads(threads, count);
    settle();
    print_growth("exited", "VmRSS");
}

static void *allocate_once_and_idle(void *unused) {
    free(opaque(malloc(1)));
    pthread_barrier_wait(&all_idle);
    pthread_barrier_wait(&may_exit);
    return unused;
}

/* Argument: the bytes to fill. With two threads, counters are brought up to date when read. */
SCENARIO(freeing_while_reading_counters) {
    CHECK(pthread_barrier_init(&all_idle, NULL, 2) == 0);
    CHECK(pthread_barrier_init(&may_exit, NULL, 2) == 0);
    pthread_t thread = start_thread(allocate_once_and_idle, NULL);
    pthread_barrier_wait(&all_idle);
    struct chain chain = fill(100, number_argument(0));
    while (chain.count > 0) {
        chain_free_newest(&chain, chain.count < 100 ? chain.count : 100);
        counters();
    }
    printf("released=%zu\n", (size_t)counters().released_bytes);
    pthread_barrier_wait(&may_exit);
    join_thread(thread);
}

/* Arguments: the bytes to fill, and the size. */
SCENARIO(all_unreachable) {
    struct chain chain = fill(number_argument(1), number_argument(0));
    chain_free_newest(&chain, chain.count);
    scrub();
    CHECK(sweep() == 0);
    printf("pinned=%zu\n", (size_t)counters().pinned_bytes);
}

static void *keep_one_of_each_size(void *unused) {
    for (size_t size = 16; size <= 4 * KIB; size += size / 6) *(char *)opaque(malloc(size)) = 1;
    pthread_barrier_wait(&all_idle);
    pthread_barrier_wait(&may_exit);
    return unused;
}

/* Argument: the number of threads. No sweep runs. */
SCENARIO(light_threads) {
    pthread_t threads[MOST_THREADS];
    size_t count = start_idle_threads(threads, keep_one_of_each_size);
    print_growth("idle", "VmRSS");
    end_idle_threads(threads, count);
}
