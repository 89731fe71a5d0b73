#include "elf/libc.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/single_threaded.h>

#include "elf/modules.h"
#include "os/syscall.h"

static atomic_bool has_had_program_thread;

struct span libc_span(void) {
    static _Atomic uintptr_t start, end;
    if (end == 0) {
        struct span libc = module_span(module_by_soname("libc.so"));
        start = libc.start;
        end = libc.end;
    }
    return (struct span){start, end};
}

size_t libc_thread_count(void) {
    /* glibc exports this count for debuggers. */
    const unsigned *count = module_symbol(module_by_soname("libc.so"), "__nptl_nthreads");
    return count != NULL ? __atomic_load_n(count, __ATOMIC_SEQ_CST) : 0;
}

bool libc_thread_is_alone(void) {
    return __libc_single_threaded || (!has_had_program_thread && libc_thread_count() == 1);
}

void libc_note_program_thread(void) {
    has_had_program_thread = true;
}

/* glibc describes the field for debuggers: its bits, its count, and its offset. */
static ptrdiff_t find_cancel_state(void) {
    const uint32_t *field =
        module_symbol(module_by_soname("libc.so"), "_thread_db_pthread_cancelhandling");
    return field != NULL && strverscmp(gnu_get_libc_version(), "2.41") >= 0 ? (ptrdiff_t)field[2]
                                                                            : -1;
}

bool libc_cancellation_is_due(void) {
    enum { DISABLED = 1, CANCELLED = 8, EXITING = 16 };
    static _Atomic ptrdiff_t offset;
    if (offset == 0) offset = find_cancel_state();
    if (offset < 0) return false;
    /* The signal that follows the store orders it. */
    int state = __atomic_load_n((const int *)(pthread_self() + offset), __ATOMIC_RELAXED);
    return (state & (DISABLED | CANCELLED | EXITING)) == CANCELLED;
}

size_t libc_stack_overhead(void) {
    size_t (*minimum_stack)(const pthread_attr_t *) =
        module_symbol(module_by_soname("libc.so"), "__pthread_get_minstack");
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    return minimum_stack != NULL ? minimum_stack(&defaults) : MIB;
}

/* The loader's locks are recursive mutexes. Their place in its state
 * differs between versions, so we look through all of it. Nothing public would do: r_debug says
 * "consistent" before the TLS tables are, and libc opens modules without calling dlopen. */
static bool any_loader_lock(bool (*matches)(const volatile struct __pthread_mutex_s *mutex)) {
    static _Atomic uintptr_t start, end;
    if (end == 0) {
        module_handle loader = module_by_soname("ld-linux");
        start = (uintptr_t)module_symbol(loader, "_rtld_global");
        if (start == 0) return false;
        end = module_span(loader).end;
    }
    const pthread_mutex_t model = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    for (uintptr_t at = start, last = end - sizeof model; at <= last;
         at += _Alignof(pthread_mutex_t)) {
        const volatile pthread_mutex_t *mutex = (const pthread_mutex_t *)at;
        if (mutex->__data.__kind == model.__data.__kind && matches(&mutex->__data)) return true;
    }
    return false;
}

static bool is_held(const volatile struct __pthread_mutex_s *mutex) {
    return mutex->__owner > 0 && mutex->__lock != 0 && mutex->__count != 0 && mutex->__nusers == 1;
}

bool libc_loader_is_busy(void) {
    return any_loader_lock(is_held);
}

/* A thread that was halted while locking or unlocking has set only the lock word. */
static bool is_locked_by_other(const volatile struct __pthread_mutex_s *mutex) {
    enum { LOCKED = 1, CONTENDED = 2 };
    return (mutex->__lock == LOCKED || mutex->__lock == CONTENDED) && mutex->__nusers <= 1 &&
           mutex->__spins == 0 && mutex->__list.__prev == NULL && mutex->__list.__next == NULL &&
           mutex->__owner != os_thread_id();
}

bool libc_loader_is_locked_by_other(void) {
    return any_loader_lock(is_locked_by_other);
}
