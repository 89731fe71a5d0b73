/* glibc keeps a thread's descriptor and static TLS together, above its stack. The descriptor holds
 * the robust futex list, whose address the kernel will tell us. */
#include "diagnose/thread_memory.h"

#include <link.h>
#include <string.h>

#include "arch/thread_layout.h"
#include "elf/libc.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "os/thread_state.h"
#include "proc/tasks.h"

static uintptr_t robust_list_of(int thread_id) {
    uintptr_t head = 0, length = 0;
    os_call(SYS_get_robust_list, thread_id, (long)&head, (long)&length);
    return head;
}

static uintptr_t descriptor_of(int thread_id) {
    uintptr_t theirs = robust_list_of(thread_id), ours = robust_list_of(0);
    return theirs != 0 && ours != 0 ? theirs - ours + pthread_self() : 0;
}

/* TLS that is further away than the static area is long was allocated by malloc. */
static int extend_tls_reach(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    size_t *longest = context;
    size_t reach = thread_tls_reach(pthread_self(), (uintptr_t)info->dlpi_tls_data);
    if (reach < libc_stack_overhead()) *longest = larger(*longest, reach);
    return 0;
}

/* The search for the thread whose storage is the first to end above the address. */
struct owner {
    uintptr_t address, descriptor;
    size_t tls_reach;
    int thread_id;
};

static void consider_owner(int thread_id, void *context) {
    struct owner *owner = context;
    uintptr_t descriptor = descriptor_of(thread_id);
    if (thread_storage_span(descriptor, owner->tls_reach).end > owner->address &&
        descriptor < owner->descriptor) {
        owner->descriptor = descriptor;
        owner->thread_id = thread_id;
    }
}

struct thread_memory thread_memory_at(uintptr_t address, const struct mapping_name *mapping) {
    struct span span = mapping->span;
    if (strcmp(mapping->text, "[stack]") == 0)
        return (struct thread_memory){THREAD_STACK, os_process_id(), span};
    struct owner owner = {address, .descriptor = span.end};
    dl_iterate_phdr(extend_tls_reach, &owner.tls_reach);
    tasks_list(consider_owner, &owner);
    if (owner.thread_id == 0)
        return (struct thread_memory){THREAD_PART_NONE, 0, {address, span.end}};

    struct span storage = thread_storage_span(owner.descriptor, owner.tls_reach);
    uintptr_t registers =
        owner.descriptor - (pthread_self() - (uintptr_t)&this_thread.saved_registers);
    /* The first thread's descriptor is among the loader's allocations, away from its stack. */
    const struct {
        enum thread_part part;
        uintptr_t end;
    } parts[] = {
        {owner.thread_id == os_process_id() ? THREAD_PART_NONE : THREAD_STACK, storage.start},
        {THREAD_STORAGE, registers},
        {THREAD_SAVED_REGISTERS, registers + sizeof this_thread.saved_registers},
        {THREAD_STORAGE, storage.end},
    };
    size_t index = 0;
    while (index + 1 < COUNT_OF(parts) && address >= parts[index].end) index++;
    return (struct thread_memory){parts[index].part, owner.thread_id, {address, parts[index].end}};
}
