/* One scenario for each place whose pointer must stay: PLACE hold|drop. A global points to the
 * block too. Prints what became of that. With "drop" the place holds nothing: the control. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <time.h>
#include <ucontext.h>

#include "preload/support.h"

enum { SIZE = 3000, STACK_BYTES = 96 * KIB };

typedef void *volatile slot;

static void (*volatile release)(void *) = free;
static slot global;
static volatile hidden address;

static NOINLINE void allocate(void) {
    keep_slab_of(SIZE);
    address = HIDE(global = malloc(SIZE));
}

static NOINLINE void copy_to(slot *place) {
    *place = strcmp(arguments[0], "hold") == 0 ? global : NULL;
}

static NOINLINE void free_block(void) {
    release(global);
}

static void free_and_report(void) {
    free_block();
    bool reissued = is_reissued(address, SIZE), poisoned = HIDE(global) != address;
    CHECK(reissued == poisoned);
    puts(poisoned ? "poisoned" : "left alone");
}

static void hold_on_stack(void) {
    slot local;
    allocate();
    copy_to(&local);
    free_and_report();
    opaque((void *)&local);
}

SCENARIO(stack) {
    hold_on_stack();
}

static void *hold_in_thread(void *unused) {
    hold_on_stack();
    return unused;
}

SCENARIO(thread_stack) {
    join_thread(start_thread(hold_in_thread, NULL));
}

SCENARIO(thread_stack_from_malloc) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, aligned_alloc(PAGE, MIB), MIB) == 0);
    CHECK(pthread_create(&thread, &attributes, hold_in_thread, NULL) == 0);
    join_thread(thread);
}

/* Advice on a variable's pages splits the stack's mapping in three. */
static void *hold_in_split_stack(void *unused) {
    char area[16 * PAGE];
    char *page = area + 12 * PAGE - (uintptr_t)area % PAGE;
    CHECK(madvise(page, PAGE, MADV_DONTDUMP) == 0);
    allocate();
    copy_to((slot *)page);
    free_and_report();
    opaque(area);
    return unused;
}

SCENARIO(split_stack) {
    hold_in_split_stack(NULL);
}

SCENARIO(split_thread_stack) {
    join_thread(start_thread(hold_in_split_stack, NULL));
}

static void run_as_coroutine(void (*run)(void)) {
    static ucontext_t caller, coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
}

SCENARIO(running_coroutine) {
    run_as_coroutine(hold_on_stack);
}

static void hold_under_coroutine(void) {
    slot local;
    allocate();
    copy_to(&local);
    scrub();
    run_as_coroutine(free_and_report);
    opaque((void *)&local);
}

SCENARIO(stack_under_a_coroutine) {
    hold_under_coroutine();
}

static void *fork_and_hold(void *unused) {
    pid_t child = fork();
    if (child == 0) {
        hold_under_coroutine();
        _exit(0);
    }
    check_child_succeeds(child);
    return unused;
}

SCENARIO(stack_of_a_thread_that_forked) {
    join_thread(start_thread(fork_and_hold, NULL));
}

static void hold_in_handler(int number) {
    (void)number;
    hold_on_stack();
}

/* The stack lies among the globals, which must still be poisoned. */
SCENARIO(signal_stack) {
    static char stack[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL) == 0);
    struct sigaction action = {.sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static slot passed;
static atomic_bool is_spinning, is_over;

static void *spin_with_pointer(void *unused) {
    void *pointer = passed;
    passed = NULL;
    for (is_spinning = true; !is_over;) __asm__ volatile("" : "+r"(pointer));
    return unused;
}

SCENARIO(register_of_a_running_thread) {
    allocate();
    copy_to(&passed);
    pthread_t thread = start_thread(spin_with_pointer, NULL);
    while (!is_spinning) usleep(100);
    free_and_report();
    is_over = true;
    join_thread(thread);
}

static void hold_in_page(char *page, int protection) {
    allocate();
    copy_to((slot *)page);
    CHECK(mprotect(page, PAGE, protection) == 0);
    free_and_report();
}

SCENARIO(shared_memory) {
    hold_in_page(map_anonymous(PAGE, MAP_SHARED), PROT_READ | PROT_WRITE);
}

SCENARIO(read_only_memory) {
    hold_in_page(map_anonymous(PAGE, MAP_PRIVATE), PROT_READ);
}

SCENARIO(read_only_block) {
    hold_in_page(aligned_alloc(PAGE, PAGE), PROT_READ);
}

SCENARIO(inaccessible_memory) {
    hold_in_page(map_anonymous(PAGE, MAP_PRIVATE), PROT_NONE);
}

SCENARIO(tagged_word) {
    allocate();
    copy_to(&passed);
    passed = (void *)((uintptr_t)passed | (uintptr_t)0xa5 << 56);
    free_and_report();
}

static NOINLINE void register_with_epoll(void) {
    int ends[2];
    struct epoll_event event = {EPOLLIN, {.ptr = passed}};
    CHECK(pipe(ends) == 0 && epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
}

static NOINLINE void create_timer(void) {
    timer_t timer;
    struct sigevent event = {.sigev_value.sival_ptr = passed, .sigev_signo = SIGUSR1};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static void hold_in_kernel(void (*hand_over)(void)) {
    allocate();
    copy_to(&passed);
    hand_over();
    passed = NULL;
    free_and_report();
}

SCENARIO(epoll_data) {
    hold_in_kernel(register_with_epoll);
}

SCENARIO(timer_value) {
    hold_in_kernel(create_timer);
}
