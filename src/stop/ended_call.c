#include "stop/ended_call.h"

#include <sys/resource.h>

#include "arch/signal_frame.h"
#include "elf/own_code.h"
#include "os/syscall.h"

enum { UNKNOWN_SLEEPS = -1 };

static long count_sleeps(void) {
    struct rusage usage = {.ru_nvcsw = UNKNOWN_SLEEPS};
    os_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage);
    return usage.ru_nvcsw;
}

/* A stop between the counting and the storing would leave the count behind. */
void ended_call_note(uintptr_t code, uintptr_t stack, long result) {
    struct ended_call *note = &this_thread.ended_call;
    *note = (struct ended_call){code, stack, result, UNKNOWN_SLEEPS};
    do note->sleeps = count_sleeps();
    while (note->sleeps != count_sleeps());
}

bool ended_call_is_still_noted(const ucontext_t *frame) {
    struct ended_call *note = &this_thread.ended_call;
    if (FRAME_HAS_ROOM_FOR_MARK || note->code == 0) return false;
    uintptr_t code = frame_code_address(frame);
    bool is_there = code == note->code && frame_stack_address(frame) == note->stack &&
                    frame_syscall_result(frame) == note->result;
    if (span_holds(own_code(), code))
        return !frame_is_stoppable(frame) && note->sleeps == count_sleeps();
    bool stands = is_there && note->sleeps == count_sleeps();
    /* Under a filter that forbids the count, a note serves for one stop. */
    if (!stands || note->sleeps == UNKNOWN_SLEEPS) note->code = 0;
    return stands;
}

void ended_call_renew_note(void) {
    this_thread.ended_call.sleeps = count_sleeps();
}
