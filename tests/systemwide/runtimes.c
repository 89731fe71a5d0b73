/* What language runtimes do: suspend threads by signal, hint at addresses, take many keys. */
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "restrictions.h"

static sem_t acknowledged;
static atomic_bool world_is_stopped;

static void await_restart(int signal_number) {
    (void)signal_number;
    int saved = errno;
    sem_post(&acknowledged);
    while (world_is_stopped) usleep(50);
    sem_post(&acknowledged);
    errno = saved;
}

static void *mutate(void *unused) {
    for (;;) {
        for (int i = 0; i < 200; i++) free(opaque(malloc(20 * KIB + 4 * KIB * i)));
        sweep();
    }
    return unused;
}

static void await_acknowledgements(int count) {
    while (count > 0) count -= sem_wait(&acknowledged) == 0;
}

/* As Boehm's collector does. A thread that blocks signals must not wait for a suspended one. */
SCENARIO(collector_suspends_threads) {
    enum { THREADS = 4, COLLECTIONS = 1000 };
    pthread_t threads[THREADS];
    sem_init(&acknowledged, 0, 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = await_restart}, NULL) == 0);
    for (int i = 0; i < THREADS; i++) threads[i] = start_thread(mutate, NULL);
    for (int collection = 0; collection < COLLECTIONS; collection++) {
        usleep(200);
        world_is_stopped = true;
        for (int i = 0; i < THREADS; i++) CHECK(pthread_kill(threads[i], SIGUSR1) == 0);
        await_acknowledgements(THREADS);
        world_is_stopped = false;
        await_acknowledgements(THREADS);
    }
    CHECK(counters().sweeps > 0);
    _exit(0);
}

static void *watched_page;
static _Atomic enum { NEVER, AT_ONCE, DURING_A_SWEEP } parking;
static atomic_bool is_parked;
static atomic_int faults, faults_wanted;

/* Only another thread's sweep makes the library block it. */
static bool is_during_a_sweep(void) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGURG);
}

static void open_watched_page(int signal_number) {
    (void)signal_number;
    if (parking == AT_ONCE || (parking == DURING_A_SWEEP && is_during_a_sweep()))
        for (is_parked = true; parking != NEVER;) usleep(1000);
    mprotect(watched_page, PAGE, PROT_READ | PROT_WRITE);
    faults++;
}

/* mallctl writes its answer from inside the library, with no lock held. */
static void *fault_in_the_library(void *unused) {
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_watched_page}, NULL) == 0);
    watched_page = map_anonymous(PAGE, MAP_PRIVATE);
    while (faults < faults_wanted) {
        CHECK(mprotect(watched_page, PAGE, PROT_READ) == 0);
        CHECK(control("version", watched_page, &(size_t){sizeof(char *)}, NULL, 0) == 0);
        usleep(100);
    }
    return unused;
}

/* As an incremental collector does, or a runtime that commits stacks on demand. */
SCENARIO(faults_are_handled_during_sweeps) {
    faults_wanted = 300;
    memset(opaque(malloc(32 * MIB)), 1, 32 * MIB);
    pthread_t thread = start_thread(fault_in_the_library, NULL);
    while (faults < faults_wanted) sweep();
    join_thread(thread);
    CHECK(counters().sweeps > 0);
}

static void outlast_parked_thread(void) {
    faults_wanted = INT_MAX;
    memset(opaque(malloc(32 * MIB)), 1, 32 * MIB);
    pthread_t thread = start_thread(fault_in_the_library, NULL);
    while (!is_parked) parking == DURING_A_SWEEP ? sweep() : usleep(1000);
    uint64_t released = counters().released_bytes;
    churn(64 * MIB);
    CHECK(counters().released_bytes > released && sweep() == 0);
    faults_wanted = 0;
    parking = NEVER;
    join_thread(thread);
    CHECK(sweep() == 0);
}

SCENARIO(thread_parked_before_a_sweep) {
    parking = AT_ONCE;
    outlast_parked_thread();
}

SCENARIO(thread_parked_during_a_sweep) {
    parking = DURING_A_SWEEP;
    outlast_parked_thread();
}

/* The heap unmaps a long run of free pages, and expects to map it again. */
SCENARIO(hint_at_the_heap) {
    volatile hidden hole = HIDE(opaque(malloc(64 * MIB)));
    CHECK(opaque(malloc(64 * MIB)) != NULL);
    free(REVEAL(hole));
    scrub();
    sweep();
    malloc_trim(0);
    char *mapping =
        mmap(REVEAL(hole) + MIB, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED && (uintptr_t)mapping - ~hole > 64 * MIB);
}

/* The tables lie just below the heap, with room between them that they will need. */
SCENARIO(hint_at_the_tables) {
    const uintptr_t step = KIB * MIB, heap = (uintptr_t)opaque(malloc(1)) & -step;
    for (size_t steps = 1; steps <= 8; steps++) {
        char *hint = (char *)(heap - steps * step);
        char *mapping = mmap(hint, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mapping != MAP_FAILED && (mapping != hint || !is_protected()));
    }
}

/* From the 33rd key on, setting one calls calloc. */
static void take_keys(int count, char **words) {
    if (count < 2 || strcmp(words[1], "many_keys_before_start") != 0) return;
    pthread_key_t key;
    for (int i = 0; i < 40; i++) pthread_key_create(&key, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*preinit)(int, char **) = take_keys;

SCENARIO(many_keys_before_start) {
    start_churner();
    churn(8 * MIB);
    stop_churner();
    CHECK(sweep() == 0);
    check_guarantee();
}
