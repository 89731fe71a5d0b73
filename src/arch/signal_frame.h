/* Signal actions as the kernel stores them, and the registers of an interrupted system call.
 * A ucontext_t here is the one that a handler receives: the interrupted thread resumes with
 * whatever is written to it. `would_fault` is asked about each page of code before it is read. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "arch/syscall.h"

typedef void signal_handler(int number, siginfo_t *information, void *context);
/* The code that a handler returns to, which ends in rt_sigreturn. */
typedef void signal_restorer(void);

/* What rt_sigaction takes. libc's struct sigaction is laid out differently. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    signal_restorer *restorer;
    uint64_t mask;
};

/* Gives the action a restorer that DEFINE_RESTORER made, unless the program chose its own. */
bool action_replace_restorer(struct kernel_action *action, signal_restorer *ours, struct span libc);
/* Undoes that in a copy of the action. */
void action_hide_restorer(struct sigaction *action, signal_restorer *ours);

struct stoppable_result {
    long value;
    bool stopped; /* Whether frame_mark_stopped found the call returning. */
};

struct stoppable_result stoppable_syscall(long number, const long arguments[SYSCALL_ARGUMENTS]);

uintptr_t frame_code_address(const ucontext_t *frame);
uintptr_t frame_stack_address(const ucontext_t *frame);

/* Whether the signal arrived just as a system call returned. The rest are only for such a frame. */
bool frame_follows_syscall(const ucontext_t *frame, bool (*would_fault)(uintptr_t page));
long frame_syscall_result(const ucontext_t *frame);
/* The first is zero unless FRAME_KEEPS_FIRST_ARGUMENT. */
void frame_syscall_arguments(const ucontext_t *frame, long arguments[SYSCALL_ARGUMENTS]);
/* Makes frame_follows_syscall false, for any signal that arrives before the thread moves on.
 * Without FRAME_HAS_ROOM_FOR_MARK it may do nothing, and then returns false. */
bool frame_forget_syscall(ucontext_t *frame, bool (*would_fault)(uintptr_t page));
/* For any frame: whether it follows stoppable_syscall's call. Only then may it be marked. */
bool frame_is_stoppable(const ucontext_t *frame);
void frame_mark_stopped(ucontext_t *frame);

/* Has the thread call `sequel` once the handler returns, and take its result for the call's.
 * Without FRAME_HAS_ROOM_FOR_MARK the thread returns through a signal frame, which puts back the
 * mask that this one now has. The sequel may then fill in the first argument and return
 * CALL_AGAIN, and the thread's own code makes the call once more. */
enum { CALL_AGAIN = -513 }; /* The kernel's ERESTARTNOINTR, which it never returns. */
typedef long syscall_sequel(long arguments[SYSCALL_ARGUMENTS], long result);
void frame_divert(ucontext_t *frame, long number, syscall_sequel *sequel);

/* Has the thread make the call again. Returns false if this architecture cannot. */
bool frame_rewind(ucontext_t *frame, long number);
/* For any frame: if its thread was about to make a call again, ends that call with this result. */
void frame_undo_rewind(ucontext_t *frame, long result);

#if defined __x86_64__
#include "arch/x86_64/signal_frame.h"
#elif defined __aarch64__
#include "arch/aarch64/signal_frame.h"
#endif
