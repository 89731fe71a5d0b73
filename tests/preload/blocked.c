/* blocked CALL keep|drop|OFFSET: a thread blocks in one call of libc's, with a pointer to a freed
 * block in each callee-saved register. Prints how many of those blocks were reissued.
 * "drop" leaves the registers empty, and an OFFSET in libc is called past the library: the
 * controls. */
#include <dlfcn.h>
#include <link.h>
#include <signal.h>

#include "../arch/registers.h"
#include "blocking_calls.h"
#include "support.h"

enum { REGISTERS = CALLEE_SAVED_REGISTERS, BLOCK_BYTES = 7000, ATTEMPTS = 200 };

static struct endless_call call;
static _Atomic int thread_id;

static void *block(void *unused) {
    scrub();
    thread_id = gettid();
    call_with_registers(&call);
    return unused;
}

static void await_sleep(void) {
    for (char state = 0; state != 'S'; usleep(1000)) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread_id);
        FILE *file = fopen(path, "r");
        if (file == NULL) continue;
        CHECK(fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
        fclose(file);
    }
}

static NOINLINE hidden new_block(void) {
    return HIDE(malloc(BLOCK_BYTES));
}

static NOINLINE void free_block(hidden address) {
    free(REVEAL(address));
}

static void prepare_call(void) {
    const struct link_map *libc = dlopen("libc.so.6", RTLD_NOW);
    uintptr_t offset = strtoul(arguments[1], NULL, 0);
    call.function =
        offset != 0 ? (void *)(libc->l_addr + offset) : dlsym(RTLD_DEFAULT, arguments[0]);
    CHECK(call.function != NULL);
    choose_arguments(arguments[0], call.arguments);
    for (int i = 0; i < 2; i++) call.arguments[i] = (long)HIDE(call.arguments[i]);
    for (int i = 0; i < REGISTERS; i++) call.registers[i] = HIDE(NULL);
}

static pthread_t start_blocked(void) {
    pthread_t thread = start_thread(block, NULL);
    await_sleep();
    return thread;
}

static void report(const hidden *blocks, int count) {
    int reissued = 0;
    for (int i = 0; i < count; i++) free_block(blocks[i]);
    scrub();
    CHECK(sweep() == 0);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        hidden next = new_block();
        for (int i = 0; i < count; i++) reissued += next == blocks[i];
    }
    printf("%d\n", reissued);
    /* exit would wait for the streams. */
    _exit(0);
}

static void hold_in_registers(void (*meanwhile)(pthread_t thread)) {
    static hidden blocks[REGISTERS];
    prepare_call();
    for (int i = 0; i < REGISTERS; i++) {
        blocks[i] = new_block();
        if (strcmp(arguments[1], "drop") != 0) call.registers[i] = blocks[i];
    }
    pthread_t thread = start_blocked();
    if (meanwhile != NULL) meanwhile(thread);
    report(blocks, REGISTERS);
}

SCENARIO(registers) {
    hold_in_registers(NULL);
}

static volatile int handled;

/* A call that saves other values, since it has registers of its own. */
static void handle(int number) {
    OVERWRITE_CALLEE_SAVED();
    handled = (int)write(-1, &number, 1);
}

static void interrupt(pthread_t thread) {
    CHECK(signal(SIGUSR1, handle) != SIG_ERR && pthread_kill(thread, SIGUSR1) == 0);
    while (!handled) usleep(1000);
}

SCENARIO(registers_after_a_signal) {
    hold_in_registers(interrupt);
}

/* The kernel is about to write to the block, and nothing else points to it. */
SCENARIO(buffer) {
    static hidden buffer;
    buffer = new_block();
    prepare_call();
    if (strcmp(arguments[1], "drop") != 0) call.arguments[1] = (long)buffer;
    start_blocked();
    report(&buffer, 1);
}
