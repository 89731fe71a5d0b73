/* What the wrappers of blocking calls share. Each first saves the caller's registers where sweeps
 * find them. In the mostly concurrent mode, those that a stop could cut short also announce their
 * system call, so that it is resumed for exactly the time that is left. */
#pragma once

#include <string.h>

#include "arch/plain_words.h"
#include "os/syscall.h"
#include "os/thread_state.h"
#include "runtime/runtime.h"
#include "stop/interruption.h"

/* Begins the definition of such a wrapper. Of the arguments, the first `saved` are saved. */
#define BLOCKING(result, name, saved, parameters)                                                  \
    DEFINE_BLOCKING(name, saved, wrap_##name);                                                     \
    __attribute__((used)) static result wrap_##name parameters

/* False if another preloaded library wraps the function too, and so must keep seeing the calls. */
bool next_is_libc(const void *next);

/* Evaluates a call that goes straight to the system call with this number. */
#define ANNOUNCING(number, first_argument, second_argument, control_room, call)                    \
    __extension__({                                                                                \
        struct announced_call outer;                                                               \
        interruption_announce(&outer, number, first_argument, second_argument, control_room);      \
        __typeof__(call) announced_result = (call);                                                \
        interruption_withdraw(&outer);                                                             \
        announced_result;                                                                          \
    })

/* Defines a wrapper that does no more than that. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come in parentheses. */
#define ANNOUNCED(result, name, saved, number, parameters, arguments)                              \
    BLOCKING(result, name, saved, parameters) {                                                    \
        return CALL_ANNOUNCED(name, number, 0, arguments);                                         \
    }

/* The same where the system call's first argument is not the function's. */
#define ANNOUNCED_AS(result, name, saved, number, first_argument, parameters, arguments)           \
    BLOCKING(result, name, saved, parameters) {                                                    \
        return CALL_ANNOUNCED_AS(name, number, first_argument, 0, 0, arguments);                   \
    }

/* An argument may be a union of pointers, as a socket's address is. */
#define LOWER_HALF(argument)                                                                       \
    (*(const int *)memcpy(&(int){0}, &(__typeof__(argument)[]){argument}, sizeof(int)))
#define FIRST_OF(first, ...) (long)(first)
#define SECOND_OF(...) SECOND_AMONG(__VA_ARGS__, 0, 0)
#define SECOND_AMONG(first, second, ...) LOWER_HALF(second)

/* Calls the next definition. Another library's may make any calls, so those are not announced. */
#define CALL_ANNOUNCED(name, number, control_room, arguments)                                      \
    CALL_ANNOUNCED_AS(name, number, FIRST_OF arguments, SECOND_OF arguments, control_room,         \
                      arguments)

#define CALL_ANNOUNCED_AS(name, number, first, second, control_room, arguments)                    \
    __extension__({                                                                                \
        __typeof__(name) *next = NEXT_DEFINITION(name);                                            \
        likely(!stops_happen()) || !next_is_libc(next)                                             \
            ? next arguments                                                                       \
            : ANNOUNCING(number, first, second, control_room, next arguments);                     \
    })
/* NOLINTEND(bugprone-macro-parentheses) */

/* The room for control messages that a recvmsg with these arguments starts with. */
struct msghdr;
size_t control_room_of(const struct msghdr *message, long flags);
/* For an argument that the kernel has not checked yet, and would refuse with EFAULT. False for
 * NULL. */
bool argument_is_readable(const void *argument, size_t size);
/* Turns the kernel's result into libc's. */
long with_errno(long result);
