#include "stop/thread_place.h"

#include <pthread.h>
#include <signal.h>

#include "arch/registers.h"
#include "os/syscall.h"
#include "os/thread_state.h"

/* By the descriptor, since in a fork child any thread may have the process's ID. */
static pthread_t first_thread;

void thread_place_start(void) {
    if (os_thread_id() == os_process_id()) first_thread = pthread_self();
}

static struct thread_place own_place(uintptr_t stack_pointer, stack_t signal_stack) {
    uintptr_t signal_stack_start = (uintptr_t)signal_stack.ss_sp;
    return (struct thread_place){stack_pointer,
                                 {signal_stack_start, signal_stack_start + signal_stack.ss_size},
                                 pthread_self(),
                                 .has_first_stack = pthread_self() == first_thread,
                                 {(uintptr_t)&this_thread, (uintptr_t)(&this_thread + 1)}};
}

/* The signal's frame is on the signal stack, or else just below the interrupted code's. */
struct thread_place thread_place_in_handler(const ucontext_t *context) {
    return own_place(registers_of_context(context).values[STACK_REGISTER] - 1, context->uc_stack);
}

struct thread_place thread_place_while_sweeping(void) {
    stack_t signal_stack = {0};
    os_call(SYS_sigaltstack, 0, (long)&signal_stack);
    return own_place(this_thread.stack_before_sweep, signal_stack);
}
