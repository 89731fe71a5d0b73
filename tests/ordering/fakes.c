/* Stand-ins for the kernel, none of which orders any memory, and what several models share. */
#include "heap/cache.h"
#include "inspect/description.h"
#include "model.h"
#include "os/memory.h"
#include "os/sandbox.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "runtime/runtime.h"

bool is_control; /* For the fakes that come from tests/tsan. */
_Atomic enum runtime_state runtime_state = RUNTIME_READY;
struct heap_description description;

/* Changing a mapping counts as a write to its first word, so it races with an unordered read. */
int memory_map_at(uintptr_t address, size_t length, enum memory_use use) {
    (void)length, (void)use;
    *(uintptr_t *)address = 0;
    return 0;
}

bool memory_unmap(uintptr_t address, size_t length) {
    (void)length;
    *(uintptr_t *)address = 0;
    return true;
}

bool memory_advise(uintptr_t address, size_t length, int advice) {
    (void)address, (void)length, (void)advice;
    return true;
}

void cpu_scrub_stack(void) {}

/* A field that no modelled code uses holds the thread's signal mask. */
static uint64_t exchange_mask(uint64_t mask) {
    uint64_t before = this_thread.diversion.program_mask;
    this_thread.diversion.program_mask = mask;
    return before;
}

bool signals_are_blocked(void) {
    return this_thread.diversion.program_mask != 0;
}

uint64_t thread_block_signals_but_faults(void) {
    return exchange_mask(1);
}

uint64_t thread_block_signals_except(int number) {
    (void)number;
    return exchange_mask(1);
}

void thread_restore_signals(uint64_t mask) {
    exchange_mask(mask);
}

bool sandbox_permits_every_wake(void) {
    return true;
}

int os_process_id(void) {
    return 1;
}

/* The loop around it is then a spin loop, which hooks.c puts to sleep. */
void os_sleep_ns(uint64_t duration) {
    (void)duration;
}

heap_offset take_block(unsigned size_class, size_t more) {
    heap_offset block = cache_refill(size_class, (struct refill){more, .may_grow = true});
    CHECK(block != NO_OFFSET);
    return block;
}
