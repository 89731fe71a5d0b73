/* A process to configure and to watch. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../preload/support.h"

static void *volatile dangling;

static void *wait_for_input(void *unused) {
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) continue;
    return unused;
}

/* [NAME] */
SCENARIO(wait) {
    if (arguments[0] != NULL) prctl(PR_SET_NAME, arguments[0]);
    free_leaving_pointer(&dangling, 160 * KIB, 0);
    if (is_protected()) free(dangling);
    churn(4 * MIB);
    scrub();
    sweep();
    wait_for_input(NULL);
}

SCENARIO(wait_without_main_thread) {
    pthread_detach(start_thread(wait_for_input, NULL));
    pthread_exit(NULL);
}

SCENARIO(protection) {
    puts(counters().protection == MINESWEEPER_PROTECTION_ACTIVE ? "on" : "off");
}

/* PROGRAM [ARGUMENT]...: starts it as a container's runtime would. */
SCENARIO(exec_under_a_refusing_filter) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execvp(arguments[0], arguments) == 0);
}

/* FOLDER */
SCENARIO(change_directory) {
    CHECK(chdir(arguments[0]) == 0);
    pid_t child = fork();
    if (child == 0) exit(0);
    check_child_succeeds(child);
    printf("%d %d\n", getpid(), child);
}

/* MIB EARLY_MIB: frees a little or nothing, keeps that much, then frees several times more. */
SCENARIO(crowd) {
    enum { BLOCK_BYTES = 1000 };
    size_t bytes = strtoul(arguments[0], NULL, 10) * MIB;
    churn(strtoul(arguments[1], NULL, 10) * MIB);
    for (size_t kept = 0; kept < bytes; kept += KIB)
        memset(opaque(malloc(BLOCK_BYTES)), 1, BLOCK_BYTES);
    churn(3 * bytes);
    printf("%zu\n", peak_resident_bytes());
}

static void use_every_allocator_call(void) {
    char *block = calloc(3, 100);
    CHECK(is_filled(block, 0, 300) && malloc_usable_size(block) >= 300);
    block = realloc(memset(block, 7, 300), MIB);
    CHECK(is_filled(block, 7, 300));
    free(block);
    void *aligned[] = {memalign(PAGE, 1), aligned_alloc(PAGE, PAGE), valloc(1), NULL};
    CHECK(posix_memalign(&aligned[3], PAGE, 1) == 0);
    for (size_t i = 0; i < 4; i++) {
        CHECK(aligned[i] != NULL && (uintptr_t)aligned[i] % PAGE == 0);
        free(aligned[i]);
    }
    volatile size_t too_much = SIZE_MAX / 2;
    CHECK(calloc(too_much, 4) == NULL && errno == ENOMEM);
    CHECK(malloc_usable_size(NULL) == 0 && malloc_trim(0) >= 0);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && setuid(getuid()) == 0);
    CHECK(syscall(SYS_setns, -1, 0) == -1 && errno == EBADF);
}

/* Some libraries call these if they find them, whoever provides malloc. */
static void use_extensions(void) {
    enum { ALIGN_TO_4_KIB = 12, ZERO = 0x40 };
    void *(*mallocx)(size_t, int) = dlsym(RTLD_DEFAULT, "mallocx");
    void *(*rallocx)(void *, size_t, int) = dlsym(RTLD_DEFAULT, "rallocx");
    size_t (*nallocx)(size_t, int) = dlsym(RTLD_DEFAULT, "nallocx");
    void (*sdallocx)(void *, size_t, int) = dlsym(RTLD_DEFAULT, "sdallocx");
    if (mallocx == NULL) return;
    sdallocx(opaque(malloc(50)), 50, 0);
    char *block = mallocx(100, ZERO);
    CHECK(is_filled(block, 0, 100) && nallocx(100, 0) >= 100);
    block = rallocx(memset(block, 7, 100), 9000, ALIGN_TO_4_KIB);
    CHECK(is_filled(block, 7, 100) && (uintptr_t)block % (4 * KIB) == 0);
    free(block);
}

/* Prints what tells one allocator from another. */
SCENARIO(fingerprint) {
    use_every_allocator_call();
    use_extensions();
    churn(16 * MIB);
    size_t seen_by_glibc = mallinfo2().uordblks;
    void *kept = opaque(malloc(50000));
    bool glibc_served_it = mallinfo2().uordblks - seen_by_glibc == 50016;
    hidden address = free_leaving_pointer(&dangling, 100, 0);
    printf("usable=%zu glibc=%d reissued=%d threads=%zu\n", malloc_usable_size(kept),
           glibc_served_it, is_reissued(address, 100), count_entries("/proc/self/task"));
}
