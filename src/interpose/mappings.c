#include "interpose/mappings.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "os/linux.h"
#include "os/syscall.h"
#include "registry/copies.h"
#include "runtime/runtime.h"
#include "space/pages.h"

/* Mere hints are left out, because sweeps read altered pages slowly. */
static bool alters_pages(int advice) {
    return advice == LINUX_MADV_GUARD_INSTALL || advice == MADV_DONTFORK ||
           advice == MADV_WIPEONFORK || advice == MADV_DONTDUMP;
}

static bool erases_pages(int advice) {
    return advice == MADV_DONTNEED || advice == LINUX_MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE || advice == LINUX_MADV_GUARD_INSTALL;
}

static void before_advice(uintptr_t address, size_t length, int advice) {
    if (erases_pages(advice)) barrier_before_erasing(address, length);
    if (alters_pages(advice)) pages_note_altered(address, length);
}

static void before_unmapping(uintptr_t address, size_t length) {
    barrier_before_erasing(address, length);
    pages_note_altered(address, length);
}

static void before_mapping(uintptr_t address, size_t length, int flags, int descriptor) {
    /* A mapping keeps its file open. */
    if (!(flags & MAP_ANONYMOUS)) copies_note_copied(descriptor);
    if (flags & MAP_FIXED) before_unmapping(address, length);
}

static void before_setting_break(uintptr_t end) {
    /* The program is about to make this system call itself, so no filter forbids it. */
    uintptr_t now = os_syscall_unchecked(SYS_brk, (const long[SYSCALL_ARGUMENTS]){0});
    if (end != 0 && end < now) barrier_before_erasing(end, now - end);
}

static struct mapping_call before_remapping(uintptr_t address, size_t length, size_t new_length,
                                            int flags, uintptr_t destination) {
    if (flags & MREMAP_FIXED) before_unmapping(destination, new_length);
    pages_note_altered(address, length);
    bool may_move = (flags & ~MREMAP_MAYMOVE) != 0 || (flags != 0 && new_length > length);
    if (may_move && runtime_state == RUNTIME_READY && !stops_happen())
        return (struct mapping_call){true, barrier_begin_move(address, length)};
    if (new_length < length) barrier_before_erasing(address + new_length, length - new_length);
    return (struct mapping_call){0};
}

struct mapping_call mappings_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    uintptr_t address = arguments[0];
    size_t length = arguments[1];
    if (number == SYS_mremap)
        return before_remapping(address, length, arguments[2], (int)arguments[3], arguments[4]);
    if (number == SYS_mprotect || number == SYS_pkey_mprotect) pages_note_altered(address, length);
    if (number == SYS_madvise) before_advice(address, length, (int)arguments[2]);
    if (number == SYS_mmap) before_mapping(address, length, (int)arguments[3], (int)arguments[4]);
    if (number == SYS_munmap) before_unmapping(address, length);
    if (number == SYS_brk) before_setting_break(address);
    if (number == SYS_shmdt || (number == SYS_shmat && (arguments[2] & SHM_REMAP)))
        barrier_before_erasing_unknown();
    return (struct mapping_call){0};
}

void mappings_after_call(struct mapping_call call) {
    if (call.moves) barrier_end_move(call.move);
}

EXPORT int mprotect(void *address, size_t length, int protection) {
    pages_note_altered((uintptr_t)address, length);
    return NEXT_DEFINITION(mprotect)(address, length, protection);
}

EXPORT int pkey_mprotect(void *address, size_t length, int protection, int key) {
    pages_note_altered((uintptr_t)address, length);
    return NEXT_DEFINITION(pkey_mprotect)(address, length, protection, key);
}

EXPORT int madvise(void *address, size_t length, int advice) {
    before_advice((uintptr_t)address, length, advice);
    return NEXT_DEFINITION(madvise)(address, length, advice);
}

EXPORT void *mmap(void *address, size_t length, int protection, int flags, int descriptor,
                  off_t offset) {
    before_mapping((uintptr_t)address, length, flags, descriptor);
    return NEXT_DEFINITION(mmap)(address, length, protection, flags, descriptor, offset);
}

EXPORT void *mmap64(void *address, size_t length, int protection, int flags, int descriptor,
                    off64_t offset) {
    before_mapping((uintptr_t)address, length, flags, descriptor);
    return NEXT_DEFINITION(mmap64)(address, length, protection, flags, descriptor, offset);
}

EXPORT int munmap(void *address, size_t length) {
    before_unmapping((uintptr_t)address, length);
    return NEXT_DEFINITION(munmap)(address, length);
}

EXPORT void *mremap(void *address, size_t length, size_t new_length, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *destination = va_arg(rest, void *);
    va_end(rest);
    __typeof__(mremap) *next = NEXT_DEFINITION(mremap);
    /* Growing in place erases nothing, and the kernel would try that first too. */
    if (barrier_is_on() && flags == MREMAP_MAYMOVE && new_length > length &&
        os_call(SYS_mremap, (long)address, (long)length, (long)new_length, 0) > 0)
        return address;
    struct mapping_call call =
        before_remapping((uintptr_t)address, length, new_length, flags, (uintptr_t)destination);
    void *result = next(address, length, new_length, flags, destination);
    mappings_after_call(call);
    return result;
}

EXPORT void *shmat(int segment, const void *address, int flags) {
    if (flags & SHM_REMAP) barrier_before_erasing_unknown();
    return NEXT_DEFINITION(shmat)(segment, address, flags);
}

EXPORT int shmdt(const void *address) {
    barrier_before_erasing_unknown();
    return NEXT_DEFINITION(shmdt)(address);
}

EXPORT int brk(void *end) {
    before_setting_break((uintptr_t)end);
    return NEXT_DEFINITION(brk)(end);
}

EXPORT void *sbrk(intptr_t change) {
    __typeof__(sbrk) *next = NEXT_DEFINITION(sbrk);
    if (change < 0) barrier_before_erasing((uintptr_t)next(0) + change, 0 - (size_t)change);
    return next(change);
}
