#include "interpose/mappings.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "backend/backend.h"
#include "inspect/poison_history.h"
#include "os/linux.h"
#include "os/syscall.h"
#include "proc/new_mappings.h"
#include "registry/copies.h"
#include "registry/shared_pages.h"
#include "runtime/runtime.h"
#include "space/pages.h"
#include "space/slots.h"

/* Mere hints are left out, because sweeps read altered pages slowly. */
static bool alters_pages(int advice) {
    return advice == LINUX_MADV_GUARD_INSTALL || advice == MADV_DONTFORK ||
           advice == MADV_WIPEONFORK || advice == MADV_DONTDUMP;
}

static bool erases_pages(int advice) {
    return advice == MADV_DONTNEED || advice == LINUX_MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE || advice == LINUX_MADV_GUARD_INSTALL;
}

/* Empty if the kernel would refuse the range. */
static struct span pages_of(uintptr_t address, size_t length) {
    if (address % PAGE_BYTES != 0 || address >= ADDRESS_SPACE_END ||
        length > ADDRESS_SPACE_END - address)
        return (struct span){0};
    return (struct span){address, align_up(address + length, PAGE_BYTES)};
}

static void before_advice(uintptr_t address, size_t length, int advice) {
    if (erases_pages(advice)) barrier_before_erasing(address, length);
    if ((advice == MADV_DONTNEED || advice == LINUX_MADV_DONTNEED_LOCKED) &&
        runtime_state == RUNTIME_READY)
        shared_pages_before_dropping(pages_of(address, length));
    if (alters_pages(advice)) pages_note_altered(address, length);
    if (advice == MADV_DONTDUMP)
        __atomic_store_n(&description.hides_from_cores, true, __ATOMIC_RELAXED);
}

static void before_unmapping(struct mapping_call *call, uintptr_t address, size_t length) {
    barrier_before_erasing(address, length);
    pages_note_altered(address, length);
    call->drops_records = protected_before_unmapping(pages_of(address, length));
}

static void before_mapping(struct mapping_call *call, uintptr_t address, size_t length, int flags,
                           int descriptor) {
    bool has_file = !(flags & MAP_ANONYMOUS);
    /* A mapping keeps its file open. */
    if (has_file) copies_note_copied(descriptor);
    if ((flags & MAP_SHARED) && runtime_state != RUNTIME_BYPASSED)
        shared_pages_before_mapping(length, has_file ? descriptor : -1);
    if (flags & MAP_FIXED) before_unmapping(call, address, length);
    call->may_place_device = has_file && (flags & MAP_SHARED);
    if (call->may_place_device) new_mappings_begin_call();
}

static void before_attaching(int segment, uintptr_t address, int flags) {
    if (runtime_state == RUNTIME_BYPASSED) return;
    struct shmid_ds described = {.shm_segsz = SIZE_MAX};
    os_call(SYS_shmctl, segment, IPC_STAT, (long)&described);
    shared_pages_before_mapping(described.shm_segsz, -1);
    if (!(flags & SHM_REMAP)) return;
    barrier_before_erasing_unknown();
    pages_note_altered(address, described.shm_segsz);
}

/* Returns whether the call may hide data from sweeps. */
static bool before_protecting(uintptr_t address, size_t length, struct protection protection) {
    pages_note_altered(address, length);
    return runtime_state != RUNTIME_BYPASSED &&
           protected_before_change(pages_of(address, length), protection);
}

static void before_setting_break(uintptr_t end) {
    /* The program is about to make this system call itself, so no filter forbids it. */
    uintptr_t now = os_syscall_unchecked(SYS_brk, (const long[SYSCALL_ARGUMENTS]){0});
    if (end != 0 && end < now) barrier_before_erasing(end, now - end);
}

static void before_remapping(struct mapping_call *call, uintptr_t address, size_t length,
                             size_t new_length, int flags, uintptr_t destination) {
    if (flags & MREMAP_FIXED) before_unmapping(call, destination, new_length);
    pages_note_altered(address, length);
    shared_pages_before_remapping(pages_of(address, length), new_length);
    bool may_move = (flags & ~MREMAP_MAYMOVE) != 0 || (flags != 0 && new_length > length);
    call->moves =
        may_move && runtime_state == RUNTIME_READY && options.mode == MINESWEEPER_FULLY_CONCURRENT;
    if (call->moves)
        call->move = barrier_begin_move(address, length);
    else if (new_length < length)
        barrier_before_erasing(address + new_length, length - new_length);
    struct span pages = pages_of(address, length), kept = pages_of(address, new_length);
    /* An old length of zero asks for a second mapping of shared pages. */
    if (length == 0) call->hides_data = protected_before_duplicating(kept);
    call->may_place_device = (may_move || new_length > length) && shared_pages_any();
    if (call->may_place_device) new_mappings_begin_call();
    call->carries_records = may_move;
    if (may_move)
        call->protected_move = protected_before_moving(pages);
    else if (kept.start < kept.end && kept.end < pages.end)
        call->drops_records = protected_before_unmapping((struct span){kept.end, pages.end});
}

/* A move of several mappings to a fixed place can fail half way. */
static void after_moving(struct protected_move move, size_t new_length, int flags, long result) {
    if (result == -1)
        protected_after_moving(move, move.records.origin, flags & MREMAP_FIXED);
    else
        protected_after_moving(move, pages_of(result, new_length), flags & MREMAP_DONTUNMAP);
}

/* Where the source of a move has a hole, the destination keeps its pages. */
static bool has_unmapped_all(struct mapping_call call, long result) {
    return result != -1 && !(call.number == SYS_mremap && (call.arguments[3] & MREMAP_FIXED));
}

/* The kernel ignores a tag, except in an address that asks for a new mapping. */
static uintptr_t address_of(struct mapping_call call) {
    uintptr_t address = call.arguments[0];
    return call.number == SYS_mmap || call.number == SYS_brk ? address : machine_untagged(address);
}

struct mapping_call mappings_before_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    struct mapping_call call = {.number = number, .arguments = arguments};
    uintptr_t address = address_of(call);
    size_t length = arguments[1];
    if (number == SYS_mremap)
        before_remapping(&call, address, length, arguments[2], (int)arguments[3], arguments[4]);
    if (number == SYS_mprotect || number == SYS_pkey_mprotect) {
        int key = number == SYS_mprotect ? NO_KEY : (int)arguments[3];
        call.hides_data =
            before_protecting(address, length, (struct protection){(int)arguments[2], key});
    }
    if (number == SYS_madvise) before_advice(address, length, (int)arguments[2]);
    if (number == SYS_mmap)
        before_mapping(&call, address, length, (int)arguments[3], (int)arguments[4]);
    if (number == SYS_munmap) before_unmapping(&call, address, length);
    if (number == SYS_brk) before_setting_break(address);
    if (number == SYS_shmat) before_attaching((int)arguments[0], arguments[1], (int)arguments[2]);
    if (number == SYS_shmdt) barrier_before_erasing_unknown();
    return call;
}

void mappings_after_call(struct mapping_call call, long result) {
    const long *arguments = call.arguments;
    if (call.may_place_device)
        new_mappings_end_call(pages_of(result, arguments[call.number == SYS_mremap ? 2 : 1]));
    if (call.carries_records)
        after_moving(call.protected_move, arguments[2], (int)arguments[3], result);
    if (call.moves) barrier_end_move(call.move);
    if (call.hides_data) protected_end_omission();
    if (call.drops_records && has_unmapped_all(call, result))
        protected_retract_omission();
    else if (call.drops_records)
        protected_end_omission();
    if (call.number == SYS_mprotect || call.number == SYS_pkey_mprotect)
        protected_after_change(pages_of(address_of(call), arguments[1]), (int)arguments[2]);
    if (result == -1) return;
    if (call.number == SYS_mmap && (arguments[3] & MAP_SHARED))
        shared_pages_forget(pages_of(result, arguments[1]));
    if (call.number == SYS_madvise && (int)arguments[2] == MADV_REMOVE)
        shared_pages_forget(pages_of(address_of(call), arguments[1]));
}

/* The body of a wrapper: `passed` is its parameter list, and the rest the system call's words. */
#define FORWARD(name, number, passed, ...)                                                         \
    const long arguments[SYSCALL_ARGUMENTS] = {__VA_ARGS__};                                       \
    __typeof__(name) *next = NEXT_DEFINITION(name);                                                \
    struct mapping_call call = mappings_before_call(number, arguments);                            \
    __auto_type result = next passed;                                                              \
    mappings_after_call(call, (long)result);                                                       \
    if ((number) == SYS_mmap && (long)result != -1)                                                \
        backend_after_mapping(__builtin_return_address(0), (uintptr_t)result, arguments[1]);       \
    return result

EXPORT int mprotect(void *address, size_t length, int protection) {
    FORWARD(mprotect, SYS_mprotect, (address, length, protection), (long)address, (long)length,
            protection);
}

EXPORT int pkey_mprotect(void *address, size_t length, int protection, int key) {
    FORWARD(pkey_mprotect, SYS_pkey_mprotect, (address, length, protection, key), (long)address,
            (long)length, protection, key);
}

EXPORT int madvise(void *address, size_t length, int advice) {
    FORWARD(madvise, SYS_madvise, (address, length, advice), (long)address, (long)length, advice);
}

/* The heap has holes, which it needs back, and its tables need room to grow. A poisoned pointer
 * must lead to no mapping. */
static void *outside_heap(void *hint, size_t length, int flags) {
    bool is_fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    uintptr_t start = (uintptr_t)hint;
    size_t size = heap_size();
    bool is_ours = (size != 0 && start < heap.base + size && start + length > slots_span().start) ||
                   is_poisoned(heap_offset_of(hint));
    return is_fixed || !is_ours ? hint : NULL;
}

EXPORT void *mmap(void *address, size_t length, int protection, int flags, int descriptor,
                  off_t offset) {
    address = outside_heap(address, length, flags);
    FORWARD(mmap, SYS_mmap, (address, length, protection, flags, descriptor, offset), (long)address,
            (long)length, protection, flags, descriptor);
}

EXPORT void *mmap64(void *address, size_t length, int protection, int flags, int descriptor,
                    off64_t offset) {
    address = outside_heap(address, length, flags);
    FORWARD(mmap64, SYS_mmap, (address, length, protection, flags, descriptor, offset),
            (long)address, (long)length, protection, flags, descriptor);
}

EXPORT int munmap(void *address, size_t length) {
    FORWARD(munmap, SYS_munmap, (address, length), (long)address, (long)length);
}

static bool grow_in_place(uintptr_t address, size_t length, size_t new_length) {
    bool may_place_device = shared_pages_any();
    if (may_place_device) new_mappings_begin_call();
    bool grew = os_call(SYS_mremap, (long)address, (long)length, (long)new_length, 0) > 0;
    if (may_place_device) new_mappings_end_call(pages_of(address, grew ? new_length : 0));
    if (grew) shared_pages_before_remapping(pages_of(address, length), new_length);
    return grew;
}

EXPORT void *mremap(void *address, size_t length, size_t new_length, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *destination = va_arg(rest, void *);
    va_end(rest);
    uintptr_t start = machine_untagged((uintptr_t)address);
    /* Growing in place erases nothing, and the kernel would try that first too. */
    if (barrier_is_on() && flags == MREMAP_MAYMOVE && new_length > length &&
        grow_in_place(start, length, new_length))
        return (void *)start;
    FORWARD(mremap, SYS_mremap, (address, length, new_length, flags, destination), (long)address,
            (long)length, (long)new_length, flags, (long)destination);
}

EXPORT void *shmat(int segment, const void *address, int flags) {
    FORWARD(shmat, SYS_shmat, (segment, address, flags), segment, (long)address, flags);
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
