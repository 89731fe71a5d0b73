#include "../single_steps.h"

#include <signal.h>
#include <stddef.h>

#define TRAP_FLAG 0x100

static volatile int steps_left;
static void (*volatile last_handler)(int);

static void step(int signal_number, siginfo_t *information, void *context) {
    (void)information;
    if (--steps_left > 0) return;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    last_handler(signal_number);
}

void call_interrupted(void (*function)(void *), void *argument, int instructions,
                      void (*handler)(int)) {
    steps_left = instructions;
    last_handler = handler;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG) : "memory", "cc");
    function(argument);
    __asm__ volatile("pushfq; andq %0, (%%rsp); popfq" : : "i"(~TRAP_FLAG) : "memory", "cc");
}
