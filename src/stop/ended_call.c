#include "stop/ended_call.h"

#include <sys/resource.h>

#include "arch/signal_frame.h"
#include "os/syscall.h"
#include "os/thread.h"

enum { UNKNOWN_SLEEPS = -1 };

static long count_sleeps(void) {
    struct rusage usage = {.ru_nvcsw = UNKNOWN_SLEEPS};
    os_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage);
    return usage.ru_nvcsw;
}

void ended_call_note(uintptr_t code, uintptr_t stack, long result) {
    thread_block_every_signal();
    this_thread.ended_call = (struct ended_call){code, stack, result, count_sleeps()};
}

bool ended_call_is_still_noted(const ucontext_t *frame) {
    const struct ended_call *note = &this_thread.ended_call;
    if (note->code == 0) return false;
    bool stands = frame_code_address(frame) == note->code &&
                  frame_stack_address(frame) == note->stack &&
                  frame_syscall_result(frame) == note->result && note->sleeps == count_sleeps();
    /* Under a filter that forbids the count, a note serves for one stop. */
    if (!stands || note->sleeps == UNKNOWN_SLEEPS) ended_call_forget();
    return stands;
}

void ended_call_renew_note(void) {
    this_thread.ended_call.sleeps = count_sleeps();
}
