/* glibc puts a thread's descriptor at the top of its stack, with its thread-local storage just
 * below. The descriptor holds the robust futex list, whose address the kernel will tell us. */
#include "diagnose/thread_memory.h"

#include <link.h>
#include <string.h>

#include "arch/cpu.h"
#include "elf/libc.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "os/thread_state.h"
#include "proc/tasks.h"

/* At least glibc's struct pthread, where the values of pthread keys are. */
#define DESCRIPTOR_BYTES ((size_t)2304)

static uintptr_t robust_list_of(int thread_id) {
    uintptr_t head = 0, length = 0;
    os_call(SYS_get_robust_list, thread_id, (long)&head, (long)&length);
    return head;
}

static uintptr_t descriptor_of(int thread_id) {
    uintptr_t theirs = robust_list_of(thread_id), ours = robust_list_of(0);
    return theirs != 0 && ours != 0 ? theirs - ours + pthread_self() : 0;
}

static int deepen_storage(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    size_t *depth = context, distance = pthread_self() - (uintptr_t)info->dlpi_tls_data;
    if (distance < libc_stack_overhead()) *depth = larger(*depth, distance);
    return 0;
}

/* The thread whose descriptor is the first to end above the address. */
struct owner {
    uintptr_t address, descriptor;
    int thread_id;
};

static void consider_owner(int thread_id, void *context) {
    struct owner *owner = context;
    uintptr_t descriptor = descriptor_of(thread_id);
    if (descriptor + DESCRIPTOR_BYTES > owner->address && descriptor < owner->descriptor)
        *owner = (struct owner){owner->address, descriptor, thread_id};
}

struct thread_memory thread_memory_at(uintptr_t address, const struct mapping_name *mapping) {
    struct span span = mapping->span;
    if (strcmp(mapping->text, "[stack]") == 0)
        return (struct thread_memory){THREAD_STACK, os_process_id(), span};
    struct owner owner = {address, .descriptor = span.end};
    tasks_list(consider_owner, &owner);
    if (owner.thread_id == 0)
        return (struct thread_memory){THREAD_PART_NONE, 0, {address, span.end}};

    size_t depth = 0;
    dl_iterate_phdr(deepen_storage, &depth);
    uintptr_t registers =
        owner.descriptor - (pthread_self() - (uintptr_t)this_thread.saved_registers);
    /* The first thread's descriptor is among the loader's allocations, away from its stack. */
    const struct {
        enum thread_part part;
        uintptr_t end;
    } parts[] = {
        {owner.thread_id == os_process_id() ? THREAD_PART_NONE : THREAD_STACK,
         owner.descriptor - depth},
        {THREAD_STORAGE, registers},
        {THREAD_SAVED_REGISTERS, registers + sizeof this_thread.saved_registers},
        {THREAD_STORAGE, owner.descriptor + DESCRIPTOR_BYTES},
    };
    size_t index = 0;
    while (index + 1 < COUNT_OF(parts) && address >= parts[index].end) index++;
    return (struct thread_memory){parts[index].part, owner.thread_id, {address, parts[index].end}};
}
