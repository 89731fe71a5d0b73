/* Correct programs whose stacks are hard to unwind. Each leaves one dangling pointer. */
#include <execinfo.h>
#include <signal.h>

#include "../arch/stacks.h"
#include "../preload/support.h"

static void *volatile stale;

/* With an argument, it also unwinds with libgcc. */
static NOINLINE void use_heap(void) {
    void *frames[16];
    free(stale = malloc(100)); /* at: odd free */
    if (arguments[0] != NULL) backtrace(frames, 16);
}

static void use_heap_and_exit(void) {
    use_heap();
    exit(0);
}

/* The top of a stack that has nothing above it. */
static uintptr_t *new_stack(void) {
    char *area = map_anonymous(128 * PAGE, MAP_PRIVATE);
    CHECK(mprotect(area + 64 * PAGE, 64 * PAGE, PROT_NONE) == 0);
    return (uintptr_t *)(area + 64 * PAGE);
}

SCENARIO(dummy_return_address) {
    jump_on_stack(new_stack(), use_heap_and_exit);
}

SCENARIO(switched_by_hand) {
    call_on_stack(new_stack(), use_heap_and_exit);
}

SCENARIO(execute_only_code) {
    char *page = map_anonymous(PAGE, MAP_PRIVATE);
    write_caller(page);
    CHECK(mprotect(page, PAGE, PROT_EXEC) == 0);
    ((void (*)(void (*)(void)))page)(use_heap);
}

static void handle(int number) {
    (void)number;
    use_heap();
}

/* Both alignment and alloca: the frame's address is then found by an expression. */
static NOINLINE void realign_and_raise(size_t length) {
    _Alignas(256) char aligned[256];
    opaque(aligned);
    opaque(alloca(length));
    raise(SIGUSR1); /* at: raise */
}

SCENARIO(in_a_handler) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    realign_and_raise((size_t)getpid() % 100 + 1); /* at: realigned call */
}
