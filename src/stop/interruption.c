#include "stop/interruption.h"

#include <string.h>

#include "arch/syscall_site.h"
#include "elf/frame_rules.h"
#include "elf/libc.h"
#include "elf/own_code.h"
#include "os/memory.h"
#include "os/sandbox.h"
#include "os/thread.h"
#include "stop/ended_call.h"
#include "stop/lost_argument.h"
#include "stop/resumed.h"
#include "stop/stop_signal.h"

static struct span libc;

void interruption_start(void) {
    libc = libc_span();
    libc_cancellation_is_due();
}

void interruption_announce(struct announced_call *outer, long number, long first_argument,
                           long second_argument, size_t control_room) {
    *outer = this_thread.announced;
    ended_call_forget();
    /* A call that an exception left is no longer in progress. */
    if (outer->stack <= (uintptr_t)outer) outer->stack = 0;
    this_thread.announced.stack = 0;
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.announced = (struct announced_call){0,
                                                    (uintptr_t)__builtin_return_address(0),
                                                    number,
                                                    first_argument,
                                                    (int)second_argument,
                                                    os_now_ns(),
                                                    control_room};
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.announced.stack = (uintptr_t)outer;
}

void interruption_withdraw(const struct announced_call *outer) {
    this_thread.announced = *outer;
}

void interruption_abandon(void) {
    this_thread.announced.stack = 0;
}

/* The announcement may be of a call that a signal handler interrupted. */
static bool is_announced(const ucontext_t *frame, long number,
                         const long arguments[SYSCALL_ARGUMENTS]) {
    const struct announced_call *announced = &this_thread.announced;
    if (announced->stack - frame_stack_address(frame) >= MOST_LIBC_STACK_BYTES ||
        !span_holds(libc, frame_code_address(frame)))
        return false;
    bool has_its_arguments = FRAME_KEEPS_FIRST_ARGUMENT
                                 ? (int)arguments[0] == (int)announced->first_argument
                                 : (int)arguments[1] == announced->second_argument;
    if (is_resumable_transfer(announced->number) && !has_its_arguments) return false;
    /* After job control or a debugger, the kernel goes on with these under another number. */
    if (number == SYS_restart_syscall)
        return announced->number == SYS_futex || announced->number == SYS_nanosleep ||
               announced->number == SYS_clock_nanosleep;
    return number == announced->number || number == UNKNOWN_SYSCALL;
}

static bool was_cut_short(long number, long result) {
    if (number == SYS_io_uring_enter) return result == -EINTR || result >= 0;
    if (is_resumable_transfer(number)) return result == -EINTR || result > 0;
    return is_resumable_wait(number) && result == -EINTR;
}

static struct announced_call identify(const ucontext_t *frame,
                                      const long arguments[SYSCALL_ARGUMENTS], uint64_t arrived) {
    long number = syscall_site_number(frame, libc, memory_would_fault);
    if (is_announced(frame, number, arguments)) return this_thread.announced;
    return (struct announced_call){
        .number = number, .began = arrived, .control_room = UNKNOWN_CONTROL_ROOM};
}

static bool find_first_argument(const ucontext_t *frame, long arguments[SYSCALL_ARGUMENTS]) {
    return FRAME_KEEPS_FIRST_ARGUMENT ||
           syscall_site_first_argument(frame, frame_rules_function(frame_code_address(frame) - 1),
                                       memory_would_fault, &arguments[0]);
}

/* Our own calls expect interruptions. So does a runtime such as Go's, whose stacks may be too small
 * for our code: it makes its own calls, and takes signals on a stack apart. */
static bool is_left_to_caller(const ucontext_t *frame) {
    uintptr_t code = frame_code_address(frame);
    return this_thread.is_crew || span_holds(own_code(), code) ||
           (frame->uc_stack.ss_size != 0 && !span_holds(libc, code));
}

static struct interrupted_call diverted_call(const long arguments[SYSCALL_ARGUMENTS], long result) {
    const struct diversion *diversion = &this_thread.diversion;
    struct interrupted_call call = {.number = diversion->call.number,
                                    .result = result,
                                    .began = diversion->call.began,
                                    .interrupted = diversion->interrupted,
                                    .program_mask = diversion->program_mask,
                                    .control_room = diversion->call.control_room};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    call.arguments[0] = diversion->call.first_argument;
    return call;
}

static long go_on_with(const struct interrupted_call *call) {
    if (call->number == SYS_io_uring_enter) return resume_ring_wait(call);
    return is_resumable_transfer(call->number) ? resume_transfer(call) : resume_wait(call);
}

static long resume(long arguments[SYSCALL_ARGUMENTS], long result) {
    /* A handler that runs meanwhile may be diverted too. */
    const struct diversion diversion = this_thread.diversion;
    struct interrupted_call call = diverted_call(arguments, result);
    bool is_whole = diversion.has_first_argument || lost_argument_recover(&diversion, &call);
    /* It may point to a block. */
    this_thread.diversion.call.first_argument = 0;
    if (is_whole) result = go_on_with(&call);
    if (result == CALL_AGAIN)
        arguments[0] = call.arguments[0];
    else if (!FRAME_HAS_ROOM_FOR_MARK && was_cut_short(call.number, result))
        ended_call_note(diversion.code, diversion.stack, result);
    else
        thread_restore_signals(call.program_mask);
    return result;
}

static bool has_pending_signal(uint64_t program_mask) {
    uint64_t pending = 0;
    os_call(SYS_rt_sigpending, (long)&pending, sizeof pending);
    return (pending & ~program_mask & ~GLIBC_SIGNALS) != 0;
}

/* Unless the thread's filter would keep us from unblocking them. */
static void keep_signals_blocked(ucontext_t *frame) {
    const long setting[SYSCALL_ARGUMENTS] = {SIG_SETMASK, (long)frame, 0, sizeof(uint64_t)};
    if (sandbox_permits(SYS_rt_sigprocmask, setting)) frame->uc_sigmask.__val[0] = ~STOP_SIGNAL_BIT;
}

void interruption_hide(ucontext_t *frame, uint64_t arrived) {
    if (!frame_follows_syscall(frame, memory_would_fault)) return;
    /* The failure may be the work of glibc's own handler, which does not return through ours. */
    if (frame_syscall_result(frame) == -EINTR && libc_cancellation_is_due()) return;
    if (frame_is_stoppable(frame)) {
        frame_mark_stopped(frame);
        keep_signals_blocked(frame);
        return;
    }
    if (is_left_to_caller(frame)) return;
    long arguments[SYSCALL_ARGUMENTS];
    frame_syscall_arguments(frame, arguments);
    struct announced_call call = identify(frame, arguments, arrived);
    if (!was_cut_short(call.number, frame_syscall_result(frame))) return;
    uintptr_t code = frame_code_address(frame);
    bool is_whole = find_first_argument(frame, arguments);
    if (!is_whole && !lost_argument_is_worth_seeking(call.number, arguments, code)) return;
    if (is_whole) call.first_argument = arguments[0];
    uint64_t program_mask = frame->uc_sigmask.__val[0];
    if (is_whole && wait_can_start_afresh(call.number, arguments) &&
        !has_pending_signal(program_mask) && frame_rewind(frame, call.number))
        return;
    this_thread.diversion =
        (struct diversion){call, arrived, program_mask, code, frame_stack_address(frame), is_whole};
    frame_divert(frame, call.number, resume);
    keep_signals_blocked(frame);
}

void interruption_keep(ucontext_t *frame) {
    frame_undo_rewind(frame, -EINTR);
    if (frame_follows_syscall(frame, memory_would_fault) &&
        !frame_forget_syscall(frame, memory_would_fault))
        ended_call_note(frame_code_address(frame), frame_stack_address(frame),
                        frame_syscall_result(frame));
}
