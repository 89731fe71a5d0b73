/* Memory that is awkward to sweep, and awkward places to sweep from. All pass on glibc too. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "../arch/own_syscall.h"
#include "support.h"

/* 16 KiB on x86-64, and 128 KiB on AArch64. */
#define SMALLEST_STACK ((size_t)PTHREAD_STACK_MIN)
#define SMALL_STACK whole_pages(SMALLEST_STACK + 48 * KIB)

static void *do_nothing(void *unused) {
    return unused;
}

SCENARIO(mappings_vanish) {
    start_churner();
    for (int i = 0; i < 200; i++) {
        char *memory = memset(map_anonymous(MIB, i % 2 ? MAP_PRIVATE : MAP_SHARED), 1, MIB);
        dlclose(dlopen("libresolv.so.2", RTLD_NOW));
        join_thread(start_thread(do_nothing, NULL));
        CHECK(munmap(memory, MIB) == 0);
    }
    stop_churner();
    check_guarantee();
}

SCENARIO(blocks_are_protected) {
    start_churner();
    for (int i = 0; i < 1000; i++) {
        size_t size = PAGE << i % 7;
        char *block = memset(aligned_alloc(PAGE, size), 1, size);
        CHECK(mprotect(block, size, PROT_NONE) == 0);
        if (i % 16 == 0) usleep(500);
        /* glibc cannot free a small block that is still protected. */
        if (i % 2 == 0 || !is_protected())
            CHECK(mprotect(block, size, PROT_READ | PROT_WRITE) == 0);
        free(block);
    }
    stop_churner();
    check_guarantee();
}

SCENARIO(block_is_protected_by_raw_call) {
    char *block = memset(aligned_alloc(PAGE, PAGE), 1, PAGE);
    CHECK(call_without_libc(SYS_mprotect, (long)block, (long)PAGE, PROT_NONE) == 0);
    churn(24 * MIB);
    check_guarantee();
}

SCENARIO(block_has_a_protection_key) {
    int key = pkey_alloc(0, 0);
    if (key < 0) skip("no protection keys");
    char *block = memset(aligned_alloc(PAGE, PAGE), 1, PAGE);
    CHECK(pkey_mprotect(block, PAGE, PROT_READ | PROT_WRITE, key) == 0);
    CHECK(pkey_set(key, PKEY_DISABLE_ACCESS) == 0);
    churn(24 * MIB);
    check_guarantee();
    CHECK(pkey_get(key) == PKEY_DISABLE_ACCESS);
}

SCENARIO(file_is_truncated) {
    int file = fileno(tmpfile());
    start_churner();
    for (int i = 0; i < 200; i++) {
        CHECK(ftruncate(file, MIB) == 0);
        char *memory =
            mmap(NULL, MIB, PROT_READ | PROT_WRITE, i % 2 ? MAP_SHARED : MAP_PRIVATE, file, 0);
        memset(memory, 1, MIB);
        CHECK(ftruncate(file, 0) == 0);
    }
    stop_churner();
    check_guarantee();
}

static size_t resident_pages(char *memory, size_t size) {
    static unsigned char in_core[64 * MIB / SMALLEST_PAGE];
    size_t count = 0;
    CHECK(mincore(memory, size, in_core) == 0);
    for (size_t page = 0; page < size / PAGE; page++) count += in_core[page] & 1;
    return count;
}

SCENARIO(untouched_memory_stays_untouched) {
    /* A terabyte only in a guest: a core handler may ignore the core limit, and read it all. */
    size_t vast_bytes = getenv("MINESWEEPER_GUEST") != NULL ? MIB * MIB : 8 * KIB * MIB;
    if (vast_bytes > usual_address_limit() / 16) vast_bytes = usual_address_limit() / 16;
    char *vast = map_anonymous(vast_bytes, MAP_PRIVATE | MAP_NORESERVE);
    char *shared = map_anonymous(64 * MIB, MAP_SHARED);
    char *block = aligned_alloc(PAGE, 128 * MIB);
    vast[vast_bytes / 2] = 1;
    churn(24 * MIB);
    check_guarantee();
    CHECK(resident_pages(vast + 4 * MIB, 64 * MIB) == 0 && resident_pages(shared, 64 * MIB) == 0);
    CHECK(resident_pages(block + 4 * MIB, 64 * MIB) == 0);
}

SCENARIO(mapping_count_is_bounded) {
    enum { COUNT = 140000, SIZE = 20000 };
    static void *volatile blocks[COUNT];
    /* Huge pages would make all 2.8 GB resident. */
    CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    /* So would glibc's header before each block, where pages are longer. */
    size_t count = is_protected() ? COUNT : COUNT * SMALLEST_PAGE / PAGE;
    for (size_t i = 0; i < count; i++) CHECK((blocks[i] = malloc(SIZE)) != NULL);
    for (size_t i = 0; i < count; i += 2) free(blocks[i]);
    sweep();
    CHECK(count_lines("/proc/self/maps") < 20000);
    CHECK(mprotect(map_anonymous(3 * PAGE, MAP_PRIVATE) + PAGE, PAGE, PROT_NONE) == 0);
}

static void churn_hard(void) {
    uint64_t sweeps = counters().sweeps;
    churn(64 * MIB);
    free(opaque(malloc(MIB)));
    CHECK(!is_protected() || counters().sweeps > sweeps);
}

SCENARIO(context_stack) {
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = malloc(16 * KIB), .ss_size = 16 * KIB};
    callee.uc_link = &caller;
    makecontext(&callee, churn_hard, 0);
    CHECK(swapcontext(&caller, &callee) == 0);
    check_guarantee();
}

static void churn_in_handler(int signal_number) {
    (void)signal_number;
    churn_hard();
}

SCENARIO(signal_stack) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = malloc(32 * KIB), .ss_size = 32 * KIB}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = churn_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    check_guarantee();
}

static void churn_in_destructor(void *value) {
    (void)value;
    churn_hard();
    for (size_t size = 8; size < 8 * MIB; size *= 2) free(opaque(memset(calloc(1, size), 1, size)));
}

static void *churn_then_exit(void *key) {
    churn_hard();
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

SCENARIO(minimal_stack_and_destructor) {
    pthread_key_t key;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_key_create(&key, churn_in_destructor);
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, SMALLEST_STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, churn_then_exit, &key) == 0);
    join_thread(thread);
    check_guarantee();
    /* Reuses the pages of the destructor's large blocks for small ones. */
    for (int i = 0; i < 20000; i++) memset(opaque(malloc(1000)), 1, 1000);
}

static atomic_bool is_deep;

/* Leaves little more than glibc's allocator needs. */
static void *churn_near_the_guard(void *unused) {
    char locals[SMALLEST_STACK - STACK_KIB_FOR_GLIBC * KIB];
    memset(opaque(locals), 1, sizeof locals);
    churn_hard();
    is_deep = false;
    opaque(locals);
    return unused;
}

static void sweep_while_a_thread_is_deep(const pthread_attr_t *attributes) {
    pthread_t thread;
    /* The loader's first look-up of each function takes much stack. */
    churn_hard();
    is_deep = true;
    CHECK(pthread_create(&thread, attributes, churn_near_the_guard, NULL) == 0);
    for (; is_deep; usleep(200)) sweep();
    join_thread(thread);
}

SCENARIO(small_stack_keeps_its_room) {
    pthread_attr_t attributes;
    size_t size;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, SMALLEST_STACK) == 0);
    sweep_while_a_thread_is_deep(&attributes);
    CHECK(pthread_attr_getstacksize(&attributes, &size) == 0 && size == SMALLEST_STACK);
}

SCENARIO(small_default_stack_keeps_its_room) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, SMALLEST_STACK) == 0);
    CHECK(pthread_setattr_default_np(&attributes) == 0);
    sweep_while_a_thread_is_deep(NULL);
}

static void *check_own_attributes(void *supplied_stack) {
    pthread_attr_t own;
    sigset_t mask;
    void *lowest;
    size_t size, guard;
    CHECK(pthread_getattr_np(pthread_self(), &own) == 0);
    CHECK(pthread_attr_getstack(&own, &lowest, &size) == 0);
    CHECK(pthread_attr_getguardsize(&own, &guard) == 0);
    CHECK(supplied_stack != NULL ? lowest == supplied_stack && size == SMALL_STACK
                                 : size >= SMALL_STACK && guard == 3 * PAGE);
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGUSR2));
    pthread_attr_destroy(&own);
    return NULL;
}

SCENARIO(small_stack_keeps_its_attributes) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setsigmask_np(&attributes, &mask) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, 3 * PAGE) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, SMALL_STACK) == 0);
    CHECK(pthread_setattr_default_np(&attributes) == 0);
    CHECK(pthread_create(&thread, &attributes, check_own_attributes, NULL) == 0);
    join_thread(thread);
    join_thread(start_thread(check_own_attributes, NULL));
    void *stack = map_anonymous(SMALL_STACK, MAP_PRIVATE);
    CHECK(pthread_attr_setstack(&attributes, stack, SMALL_STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, check_own_attributes, stack) == 0);
    join_thread(thread);
    pthread_attr_destroy(&attributes);
    churn_hard();
}

static int churn_under_loader_lock(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    churn_hard();
    return 1;
}

SCENARIO(loader_lock) {
    dl_iterate_phdr(churn_under_loader_lock, NULL);
    check_guarantee();
}

SCENARIO(deep_bound_plugin) {
    void *plugin = dlopen(arguments[0], RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin != NULL);
    char *(*copy_and_free)(char *) = dlsym(plugin, "copy_and_free");
    for (int i = 0; i < 100000; i++) free(copy_and_free(strdup("text")));
}

SCENARIO(free_from_libc_handle) {
    void (*libc_free)(void *) = dlsym(dlopen("libc.so.6", RTLD_NOW), "free");
    for (int i = 0; i < 1000; i++) libc_free(strdup("text"));
}
