#undef _FORTIFY_SOURCE
#include "interpose/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wordexp.h>

#include "interpose/blocking.h"
#include "registry/audit.h"
#include "registry/epoll.h"

long descriptors_note_duplicate(long original, long result) {
    if (result < 0) return result;
    copies_note_copied((int)original);
    copies_note_copied((int)result);
    epoll_note_duplicate((int)original, (int)result);
    return result;
}

long descriptors_note_control(long descriptor, int command, long result) {
    bool duplicates = command == F_DUPFD || command == F_DUPFD_CLOEXEC;
    return duplicates ? descriptors_note_duplicate(descriptor, result) : result;
}

static bool follows_descriptors(void) {
    return epoll_is_in_use() || copies_many_numbers() != 0;
}

static void note_rights(const struct msghdr *message) {
    if (!argument_is_readable(message->msg_control, message->msg_controllen)) return;
    const char *end = (const char *)message->msg_control + message->msg_controllen;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part != NULL;
         part = CMSG_NXTHDR((struct msghdr *)message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
        size_t length = smaller(part->cmsg_len, end - (char *)part);
        for (size_t at = CMSG_LEN(0); at + sizeof(int) <= length; at += sizeof(int)) {
            int descriptor;
            memcpy(&descriptor, (char *)part + at, sizeof descriptor);
            copies_note_copied(descriptor);
            epoll_note_passed(descriptor);
        }
    }
}

void descriptors_note_message(const struct msghdr *message) {
    if (follows_descriptors() && argument_is_readable(message, sizeof *message))
        note_rights(message);
}

void descriptors_note_messages(const struct mmsghdr *messages, size_t count) {
    if (!follows_descriptors()) return;
    for (size_t i = 0;
         i < smaller(count, UIO_MAXIOV) && argument_is_readable(&messages[i], sizeof *messages);
         i++)
        note_rights(&messages[i].msg_hdr);
}

void descriptors_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (number == SYS_sendmsg) descriptors_note_message((const struct msghdr *)arguments[1]);
    if (number == SYS_sendmmsg)
        descriptors_note_messages((const struct mmsghdr *)arguments[1], (unsigned)arguments[2]);
    /* clang-format off */
    switch (number) {
    case SYS_vfork: case SYS_clone: case SYS_clone3: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_pidfd_getfd: case SYS_io_uring_setup:
        /* These can copy descriptors in ways that we do not follow. */
        copies_stop_tracking();
    }
    /* clang-format on */
}

/* Where audits are cheap we leave it to them, since the kernel sees copies that we cannot.
 * The number is anyone's once it is closed, so its record and its count change first. */
BLOCKING(int, close, 0, (int descriptor)) {
    __typeof__(close) *next = NEXT_DEFINITION(close);
    if (copies_many_numbers() == 0 && !audit_is_unavailable()) return next(descriptor);
    pthread_testcancel();
    spawn_count since = copies_note_closing(descriptor);
    volatile uintptr_t removed = 0;
    if (copies_was_alone(since))
        epoll_begin_removal(ANY_POLLER, descriptor, &removed);
    else
        epoll_note_reused(descriptor);
    int result = next(descriptor);
    epoll_end_removal(&removed, result == 0 && copies_was_alone(since));
    return result;
}

EXPORT int eventfd(unsigned count, int flags) {
    return OPENING(NEXT_DEFINITION(eventfd)(count, flags));
}

EXPORT int socketpair(int domain, int type, int protocol, int ends[2]) {
    spawn_count before = copies_spawn_count();
    int result = NEXT_DEFINITION(socketpair)(domain, type, protocol, ends);
    for (int end = 0; result == 0 && end < 2; end++) copies_note_opened(ends[end], before);
    return result;
}

EXPORT int dup(int original) {
    return (int)descriptors_note_duplicate(original, NEXT_DEFINITION(dup)(original));
}

EXPORT int dup2(int original, int copy) {
    return (int)descriptors_note_duplicate(original, NEXT_DEFINITION(dup2)(original, copy));
}

EXPORT int dup3(int original, int copy, int flags) {
    return (int)descriptors_note_duplicate(original, NEXT_DEFINITION(dup3)(original, copy, flags));
}

#define CONTROLS_FILE(name)                                                                        \
    BLOCKING(int, name, 3, (int descriptor, int command, ...)) {                                   \
        va_list rest;                                                                              \
        va_start(rest, command);                                                                   \
        void *argument = va_arg(rest, void *);                                                     \
        va_end(rest);                                                                              \
        return (int)descriptors_note_control(                                                      \
            descriptor, command, NEXT_DEFINITION(name)(descriptor, command, argument));            \
    }

CONTROLS_FILE(fcntl)
CONTROLS_FILE(fcntl64)

/* These run no fork handlers. */
#define SPAWNS(name)                                                                               \
    BLOCKING(int, name, 6,                                                                         \
             (pid_t * child, const char *path, const posix_spawn_file_actions_t *actions,          \
              const posix_spawnattr_t *attributes, char *const words[],                            \
              char *const variables[])) {                                                          \
        return SPAWNING(                                                                           \
            NEXT_DEFINITION(name)(child, path, actions, attributes, words, variables));            \
    }

SPAWNS(posix_spawn)
SPAWNS(posix_spawnp)
#if __GLIBC_PREREQ(2, 39)
SPAWNS(pidfd_spawn)
SPAWNS(pidfd_spawnp)
#endif

BLOCKING(FILE *, popen, 2, (const char *command, const char *mode)) {
    return SPAWNING(NEXT_DEFINITION(popen)(command, mode));
}

BLOCKING(int, wordexp, 2, (const char *text, wordexp_t *words, int flags)) {
    return SPAWNING(NEXT_DEFINITION(wordexp)(text, words, flags));
}
