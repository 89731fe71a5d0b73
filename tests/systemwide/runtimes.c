/* What language runtimes do: suspend threads by signal, hint at addresses, take many keys. */
#include <dlfcn.h>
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
        for (int i = 0; i < 200; i++) free(opaque(malloc(20 * KIB + i * PAGE)));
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
static atomic_bool parks_at_fault, is_parked;
static atomic_int faults;

static void open_watched_page(int signal_number) {
    (void)signal_number;
    for (is_parked = parks_at_fault; parks_at_fault;) usleep(1000);
    mprotect(watched_page, PAGE, PROT_READ | PROT_WRITE);
    faults++;
}

/* mallctl writes its answer from inside the library, with no lock held. */
static void *fault_in_the_library(void *times) {
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_watched_page}, NULL) == 0);
    watched_page = map_anonymous(PAGE, MAP_PRIVATE);
    while (faults < (intptr_t)times) {
        CHECK(mprotect(watched_page, PAGE, PROT_READ) == 0);
        CHECK(control("version", watched_page, &(size_t){sizeof(char *)}, NULL, 0) == 0);
        usleep(100);
    }
    return NULL;
}

/* As an incremental collector does, or a runtime that commits stacks on demand. */
SCENARIO(faults_are_handled_during_sweeps) {
    enum { FAULTS = 300 };
    memset(opaque(malloc(32 * MIB)), 1, 32 * MIB);
    pthread_t thread = start_thread(fault_in_the_library, (void *)FAULTS);
    while (faults < FAULTS) sweep();
    join_thread(thread);
    CHECK(counters().sweeps > 0);
}

SCENARIO(parked_thread_holds_up_no_other) {
    parks_at_fault = true;
    pthread_t thread = start_thread(fault_in_the_library, (void *)1);
    while (!is_parked) usleep(1000);
    churn(64 * MIB);
    CHECK(counters().released_bytes > 0 && sweep() == 0);
    parks_at_fault = false;
    while (faults == 0) usleep(1000);
    join_thread(thread);
    CHECK(sweep() == 0);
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
