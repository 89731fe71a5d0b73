/* Ways to crash, with and without a freed block. The tests look for comments that start with "at:".
 */
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "../preload/support.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-core.*,bugprone-signal-handler) */
struct node {
    struct node *next;
    void (*callback)(struct node *);
    long value;
};

static struct node *volatile stale_node, *volatile list_head;
static char *volatile stale_buffer;
static volatile char sink;

static NOINLINE void free_buffer(void) {
    stale_buffer = malloc(MIB); /* at: buffer allocation */
    free(stale_buffer);         /* at: buffer free */
    scrub();
}

static NOINLINE void read_buffer(void) {
    sink = stale_buffer[5000]; /* at: buffer use */
}

static NOINLINE void free_node(void) {
    stale_node = calloc(1, sizeof *stale_node); /* at: node allocation */
    stale_node->next = stale_node;
    list_head = calloc(1, 200); /* at: holder allocation */
    list_head->next = stale_node;
    free(stale_node); /* at: node free */
    scrub();
}

/* Leaves no copy of a pointer in a register or near the top of the stack. */
static NOINLINE void read_in_new_thread(void *address) {
    join_thread(start_thread((void *(*)(void *))(void *)strlen, address));
}

SCENARIO(sealed) {
    free_buffer();
    read_buffer();
}

SCENARIO(sealed_after_sweeps) {
    free_buffer();
    churn(16 * MIB);
    sweep();
    read_buffer();
}

SCENARIO(zeroed) {
    free_node();
    if (arguments[0] != NULL) sweep();
    struct node *node = stale_node;
    sink = (char)node->next->value; /* at: node use */
    opaque(node);
}

SCENARIO(callback) {
    free_node();
    struct node *node = stale_node;
    node->callback(node); /* at: call */
    sink = 1;
}

SCENARIO(failed_check) {
    free_node();
    struct node *volatile local = stale_node;
    if (local->next == NULL) abort();
}

SCENARIO(division) {
    free_node();
    struct node *node = stale_node;
    sink = (char)((sink + 7) / node->value);
    opaque(node);
}

/* The control: a freed block and a dangling pointer exist, but the crash is not about them. */
SCENARIO(null) {
    free_node();
    read_in_new_thread((void *)24);
}

SCENARIO(live_page_protected) {
    char *block = valloc(MIB);
    CHECK(mprotect(block, PAGE, PROT_NONE) == 0);
    read_in_new_thread(block);
}

SCENARIO(released) {
    volatile hidden address = free_leaving_pointer((void *volatile *)&stale_buffer, MIB, 5000);
    stale_buffer = NULL;
    scrub();
    CHECK(sweep() == 0 && counters().pinned_bytes < MIB);
    read_in_new_thread(REVEAL(address));
}

/* STRIDE */
SCENARIO(overrun) {
    const size_t size = 160000;
    char *volatile lower = NULL, *volatile upper = NULL;
    for (int tries = 0; tries < 100 && (uintptr_t)upper - (uintptr_t)lower - 1 > size + 2 * PAGE;
         tries++) {
        lower = upper;
        upper = malloc(size);
    }
    free(upper);
    upper = NULL;
    size_t stride = strtoul(arguments[0], NULL, 10);
    for (stale_buffer = lower;; stale_buffer += stride) *stale_buffer = 1;
}

/* HOW: the only pointer is in memory that a core leaves out. */
SCENARIO(hidden_holder) {
    bool is_file = strcmp(arguments[0], "file") == 0;
    int file = open("shared", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, PAGE) == 0);
    char *page = is_file ? mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                         : map_anonymous(PAGE, MAP_PRIVATE);
    if (strcmp(arguments[0], "advice") == 0) CHECK(madvise(page, PAGE, MADV_DONTDUMP) == 0);
    free_leaving_pointer((void *volatile *)page, MIB, 0);
    sink = **(char *volatile *)page;
}

static void *crash_with_the_others(void *line) {
    pthread_barrier_wait(line);
    read_buffer();
    return NULL;
}

/* These threads and the sweeper start before the first crash. One that was halted in
 * pthread_create could hold the loader's lock, and the report would have no names. */
SCENARIO(in_every_thread) {
    enum { THREADS = 8 };
    pthread_barrier_t line;
    CHECK(pthread_barrier_init(&line, NULL, THREADS + 1) == 0);
    free_buffer();
    start_churner();
    while (counters().sweeps < 3) usleep(1000);
    for (int i = 0; i < THREADS; i++) start_thread(crash_with_the_others, &line);
    crash_with_the_others(&line);
}

static volatile bool is_about_to_crash;

static long count_writes(void) {
    char text[512] = "";
    int file = open("/proc/self/io", O_RDONLY);
    if (file < 0) skip("the kernel does not count writes");
    CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    return strtol(strstr(text, "syscw:") + strlen("syscw:"), NULL, 10);
}

/* As soon as a report has begun. */
static void *exit_soon(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    long before = count_writes();
    is_about_to_crash = true;
    while (count_writes() == before) continue;
    _exit(0);
    return unused;
}

/* The mapping makes the report last, so that the other thread acts during it. Unlike the heap, it
 * normally lies above the program's variables, which are then searched well within the time limit.
 */
static void crash_slowly_beside(void *(*other)(void *)) {
    memset(map_anonymous(256 * MIB, MAP_PRIVATE), 1, 256 * MIB);
    free_buffer();
    start_thread(other, NULL);
    while (!is_about_to_crash) continue;
    read_buffer();
}

SCENARIO(while_another_thread_would_exit) {
    crash_slowly_beside(exit_soon);
}

static int hold_loader(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    for (is_about_to_crash = true; is_about_to_crash;) pause();
    return 0;
}

static void *enter_loader(void *unused) {
    dl_iterate_phdr(hold_loader, NULL);
    return unused;
}

SCENARIO(while_the_loader_is_locked) {
    free_buffer();
    start_thread(enter_loader, NULL);
    while (!is_about_to_crash) continue;
    read_buffer();
}

SCENARIO(with_a_full_log) {
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    while (write(ends[1], "x", 1) == 1) continue;
    CHECK(fcntl(ends[1], F_SETFL, 0) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    scenario_sealed();
}

/* With a frame pointer, which the unwinder then follows. */
static NOINLINE void smash_stack(void) {
    volatile uintptr_t *frame = __builtin_frame_address(0);
    frame[0] = 8;
    read_buffer();
    sink = 1;
}

SCENARIO(with_a_smashed_stack) {
    free_buffer();
    opaque(alloca(sink + 16));
    smash_stack();
    sink = 1;
}

static void use_small_signal_stack(void) {
    size_t size = sysconf(_SC_MINSIGSTKSZ) + 2 * KIB;
    char *area = map_anonymous(16 * PAGE, MAP_PRIVATE);
    CHECK(mprotect(area, PAGE, PROT_NONE) == 0);
    CHECK(sigaltstack(&(stack_t){area + PAGE, 0, size}, NULL) == 0);
}

SCENARIO(on_a_small_signal_stack) {
    use_small_signal_stack();
    scenario_with_a_smashed_stack();
}

static NOINLINE long recurse(long depth) { /* NOLINT(misc-no-recursion) */
    volatile char room[256] = {1};
    return depth < 0 ? 0 : recurse(depth + 1) + room[0];
}

SCENARIO(stack_overflow) {
    if (arguments[0] != NULL) use_small_signal_stack();
    sink = (char)recurse(0);
}

SCENARIO(in_a_child) {
    int status;
    free_buffer();
    if (fork() == 0) read_buffer();
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    if (vfork() == 0) read_buffer(); /* NOLINT(clang-analyzer-*) */
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    check_guarantee();
    read_buffer();
}

/* Kills for the call that the first argument names. */
static void install_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_reboot, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
#define CHOOSE(name)                                                                               \
    if (strcmp(arguments[0], #name) == 0) rules[1].k = SYS_##name
    CHOOSE(rt_sigaction);
    CHOOSE(rt_tgsigqueueinfo);
    CHOOSE(rt_sigprocmask);
    CHOOSE(rt_sigreturn);
    CHOOSE(openat);
    CHOOSE(getpid);
    CHOOSE(futex);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

SCENARIO(under_a_filter) {
    free_buffer();
    install_filter();
    read_buffer();
}

SCENARIO(abort_under_a_filter) {
    install_filter();
    abort();
}

SCENARIO(in_strict_mode) {
    free_buffer();
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    read_buffer();
}

/* CALL SCENARIO */
SCENARIO(under_an_inherited_filter) {
    install_filter();
    execl("/proc/self/exe", "crashes", arguments[1], NULL);
}

SCENARIO(abort_with_no_usable_signal_stack) {
    char *area = map_anonymous(16 * PAGE, MAP_PRIVATE);
    CHECK(sigaltstack(&(stack_t){area, 0, 16 * PAGE}, NULL) == 0 && munmap(area, 16 * PAGE) == 0);
    abort();
}

/* The report reads the program's headers to name a frame. */
SCENARIO(abort_with_unreadable_headers) {
    CHECK(mprotect((void *)(getauxval(AT_PHDR) & -PAGE), PAGE, PROT_NONE) == 0);
    abort();
}

SCENARIO(no_crash_under_a_filter) {
    install_filter();
    churn(64 * MIB);
}

static void *crash_in_vfork_child(void *unused) {
    int status;
    pid_t child = vfork();         /* NOLINT(clang-analyzer-*) */
    if (child == 0) read_buffer(); /* NOLINT(clang-analyzer-*) */
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV);
    return unused;
}

SCENARIO(in_vfork_children_together) {
    free_buffer();
    for (int round = 0; round < 5; round++) {
        pthread_t other = start_thread(crash_in_vfork_child, NULL);
        crash_in_vfork_child(NULL);
        join_thread(other);
    }
    read_buffer();
}

SCENARIO(in_a_child_that_inherits_the_loaders_lock) {
    int status;
    free_buffer();
    start_thread(enter_loader, NULL);
    while (!is_about_to_crash) continue;
    if (fork() == 0) read_buffer();
    CHECK(wait(&status) > 0 && WTERMSIG(status) == SIGSEGV);
    read_buffer();
}

static int do_nothing(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    return 1;
}

static void *use_loader(void *unused) {
    for (is_about_to_crash = true; is_about_to_crash;) dl_iterate_phdr(do_nothing, NULL);
    return unused;
}

SCENARIO(while_the_loaders_lock_changes_hands) {
    free_buffer();
    start_thread(use_loader, NULL);
    while (!is_about_to_crash) continue;
    read_buffer();
}

/* It forks as a thread does that has yet to get its signal to halt. The child must be able to die.
 */
static void *fork_during_report(void *unused) {
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    long writes = count_writes();
    is_about_to_crash = true;
    while (count_writes() == writes) continue;
    if (fork() != 0) return unused;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    read_buffer();
    return unused;
}

SCENARIO(while_another_thread_forks) {
    crash_slowly_beside(fork_during_report);
}

/* The kernel cannot write the handler's frame, and no instruction is at fault. */
SCENARIO(with_no_room_for_a_handler) {
    char *stack = map_anonymous(64 * PAGE, MAP_PRIVATE);
    use_small_signal_stack();
    signal(SIGUSR1, (void (*)(int))abort);
    ucontext_t here, there;
    CHECK(getcontext(&there) == 0 && mprotect(stack, 63 * PAGE, PROT_NONE) == 0);
    there.uc_stack = (stack_t){stack + 63 * PAGE, 0, 512};
    there.uc_link = &here;
    makecontext(&there, (void (*)(void))(void *)kill, 2, getpid(), SIGUSR1);
    swapcontext(&here, &there);
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    kill(getpid(), number);
    sink = 1;
}

static void give_up(int number, siginfo_t *information, void *context) {
    (void)number, (void)information, (void)context;
    abort();
}

static void return_to_default(int number) {
    signal(number, SIG_DFL);
}

static sigjmp_buf recovery;

static void recover(int number) {
    siglongjmp(recovery, number);
}

SCENARIO(handler_raises) {
    signal(SIGSEGV, raise_again);
    scenario_sealed();
}

SCENARIO(handler_aborts) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = give_up, .sa_flags = SA_SIGINFO}, NULL);
    scenario_sealed();
}

static void send_on(int number, siginfo_t *information, void *context) {
    (void)context;
    signal(number, SIG_DFL);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, information);
    _exit(1);
}

SCENARIO(handler_sends_it_on) {
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = send_on, .sa_flags = SA_SIGINFO | SA_NODEFER},
              NULL);
    scenario_sealed();
}

SCENARIO(handler_returns) {
    signal(SIGSEGV, return_to_default);
    scenario_sealed();
}

SCENARIO(handler_aborts_after_callback) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = give_up, .sa_flags = SA_SIGINFO}, NULL);
    scenario_callback();
}

static NOINLINE void abort_above_old_frames(void) {
    char untouched[32 * KIB];
    opaque(untouched);
    abort();
}

/* The fault was survived, and its frame lies in a later call's unused room. */
SCENARIO(abort_after_a_handled_fault) {
    free_buffer();
    signal(SIGSEGV, recover);
    if (sigsetjmp(recovery, true) == 0) read_buffer();
    abort_above_old_frames();
}

/* Prints what a program can learn of its signals, and survives a fault. */
SCENARIO(own_handlers) {
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction found, wanted = {.sa_handler = SIG_DFL, .sa_flags = SA_RESTART};
        sigaddset(&wanted.sa_mask, SIGUSR1);
        for (int round = 0; round < 2; round++) {
            CHECK(sigaction(numbers[i], &wanted, &found) == 0);
            printf("%d %x %d %d\n", found.sa_handler == SIG_DFL, found.sa_flags,
                   sigismember(&found.sa_mask, SIGUSR1), sigismember(&found.sa_mask, SIGTERM));
        }
        CHECK(signal(numbers[i], SIG_IGN) == SIG_DFL && raise(numbers[i]) == 0);
        CHECK(signal(numbers[i], recover) == SIG_IGN);
    }
    if (sigsetjmp(recovery, true) == 0) sink = *(volatile char *)opaque(NULL);
}
/* NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-core.*,bugprone-signal-handler) */
