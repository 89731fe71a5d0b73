/* The calls that open, copy and close descriptors, as far as the registry needs to know. */
#pragma once

#include <sys/socket.h>

#include "arch/syscall.h"
#include "registry/copies.h"

/* Evaluates a call that returns a new descriptor, or else a negative number. */
#define OPENING(call)                                                                              \
    __extension__({                                                                                \
        spawn_count before = copies_spawn_count();                                                 \
        int opened = (call);                                                                       \
        copies_note_opened(opened, before);                                                        \
        opened;                                                                                    \
    })

/* Evaluates a call that gives a new process copies of our descriptors. */
#define SPAWNING(call)                                                                             \
    __extension__({                                                                                \
        copies_begin_spawn();                                                                      \
        __typeof__(call) spawned = (call);                                                         \
        copies_end_spawn();                                                                        \
        spawned;                                                                                   \
    })

/* Both take the result of a call, and return it. */
long descriptors_note_duplicate(long original, long result);
long descriptors_note_control(long descriptor, int command, long result);

/* A message may carry descriptors. Call before sending it, since its receiver may free it, and
 * after receiving it. */
void descriptors_note_message(const struct msghdr *message);
void descriptors_note_messages(const struct mmsghdr *messages, size_t count);

/* Before any call of syscall(2). */
void descriptors_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]);
