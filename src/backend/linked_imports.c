/* Makefile.am renames each of these imports to linked_NAME. */
#include "backend/linked_imports.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/fork_handlers.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "space/layout.h"

/* The records of two arenas, a leaf of the extent map, and the first extent, with some to spare. */
#define STARTING_BYTES (11 * MIB)

static long fail_with(long error) {
    errno = (int)error;
    return -1;
}

/* Handlers run in the order of their registration, so jemalloc's places are taken in advance. */
static void (*at_thread_exit)(void *);
static pthread_key_t exit_key;

static void call_at_thread_exit(void *value) {
    at_thread_exit(value);
}

bool linked_imports_start(void) {
    return pthread_key_create(&exit_key, call_at_thread_exit) == 0 &&
           pthread_atfork(fork_handlers_before, fork_handlers_in_parent, fork_handlers_in_child) ==
               0;
}

bool linked_imports_may_allocate(void) {
    enum { KEYS_IN_THREAD_RECORD = 32 };
    return exit_key >= KEYS_IN_THREAD_RECORD;
}

bool linked_imports_have_room(void) {
    long trial = os_call(SYS_mmap, 0, STARTING_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return trial >= 0 && memory_unmap(trial, STARTING_BYTES);
}

int linked_pthread_atfork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child) {
    fork_handlers_adopt(before, in_parent, in_child);
    return 0;
}

/* jemalloc makes one key. */
int linked_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    at_thread_exit = destructor;
    *key = exit_key;
    return 0;
}

/* jemalloc's first arena gets its records before we can set any hook. They come in whole huge
 * pages, and go with the records of our own arenas, where sweeps skip them. */
void *linked_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset) {
    if (address == NULL && protection != PROT_NONE && length % RECORD_BLOCK_BYTES == 0) {
        void *records = layout_extend_store(STORE_BACKEND, length);
        return records != NULL ? records : (void *)fail_with(ENOMEM);
    }
    long mapping = os_call(SYS_mmap, (long)address, (long)length, protection, flags, file, offset);
    if (mapping < 0) return (void *)fail_with(-mapping);
    if (protection != PROT_NONE) memory_advise(mapping, length, MADV_NOHUGEPAGE);
    return (void *)mapping;
}

/* jemalloc tries out MADV_FREE, and does without it. */
int linked_madvise(void *address, size_t length, int advice) {
    bool done = advice == MADV_DONTNEED && memory_advise((uintptr_t)address, length, advice);
    return done ? 0 : (int)fail_with(EINVAL);
}

/* With our settings, the number of CPUs only decides whether a lock spins before it sleeps. */
int linked_sched_getaffinity(pid_t thread, size_t size, cpu_set_t *cpus) {
    (void)thread;
    CPU_ZERO_S(size, cpus);
    CPU_SET_S(0, size, cpus);
    CPU_SET_S(1, size, cpus);
    return 0;
}

/* Besides writing its messages, jemalloc uses `syscall` to read how the kernel overcommits and
 * whether it has huge pages. Neither matters to our arenas, and it copes without /proc and /sys. */
long linked_syscall(long number, ...) {
    if (number != SYS_write) return fail_with(ENOSYS);
    va_list arguments;
    va_start(arguments, number);
    int file = va_arg(arguments, int);
    const char *text = va_arg(arguments, const char *);
    size_t length = va_arg(arguments, size_t);
    va_end(arguments);
    return os_call(SYS_write, file, (long)text, (long)length);
}

void *linked_sbrk(intptr_t increment) {
    (void)increment;
    return (void *)fail_with(ENOMEM);
}

char *linked_secure_getenv(const char *name) {
    (void)name;
    return NULL;
}

/* For /etc/malloc.conf. */
ssize_t linked_readlink(const char *path, const char *buffer, size_t size) {
    (void)path, (void)buffer, (void)size;
    return fail_with(ENOENT);
}

/* Only the profiler does arithmetic, and no setting can turn it on. This spares every process libm.
 */
double linked_exp(double unused) {
    return unused;
}
__attribute__((alias("linked_exp"))) double linked_log(double unused);
__attribute__((alias("linked_exp"))) double linked_round(double unused);
