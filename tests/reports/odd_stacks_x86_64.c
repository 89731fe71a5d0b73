/* Correct programs whose stacks are hard to unwind. Each leaves one dangling pointer. */
#include <execinfo.h>
#include <signal.h>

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
    uintptr_t *top = new_stack() - 1;
    *top = 0xdeaddeaddeaddead;
    __asm__ volatile("movq %0, %%rsp\n jmp *%1" : : "r"(top), "r"(use_heap_and_exit) : "memory");
}

/* The tables still describe this function's old stack. */
SCENARIO(switched_by_hand) {
    __asm__ volatile("movq %0, %%rsp\n call *%1"
                     :
                     : "r"(new_stack()), "r"(use_heap_and_exit)
                     : "memory");
}

SCENARIO(execute_only_code) {
    /* push %rax; call *%rdi; pop %rax; ret */
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    char *page = memcpy(map_anonymous(PAGE, MAP_PRIVATE), code, sizeof code);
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
