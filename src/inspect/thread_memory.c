/* glibc keeps a thread's descriptor and static TLS together, above its stack. */
#include "inspect/thread_memory.h"

#include <string.h>

#include "arch/thread_layout.h"
#include "inspect/description.h"
#include "inspect/subject.h"
#include "os/thread_state.h"

/* The search for the thread whose storage is the first to end above the address. */
struct owner {
    uintptr_t address, descriptor;
    size_t tls_reach;
    int thread_id;
};

static void consider_owner(int thread_id, uintptr_t descriptor, void *context) {
    struct owner *owner = context;
    if (thread_storage_span(descriptor, owner->tls_reach).end > owner->address &&
        descriptor < owner->descriptor) {
        owner->descriptor = descriptor;
        owner->thread_id = thread_id;
    }
}

struct thread_memory thread_memory_at(uintptr_t address, const struct mapping_name *mapping) {
    struct span span = mapping->span;
    if (strcmp(mapping->text, "[stack]") == 0)
        return (struct thread_memory){THREAD_STACK, subject_process_id(), span};
    struct owner owner = {address, span.end, .tls_reach = description.tls_reach};
    subject_list_threads(consider_owner, &owner);
    if (owner.thread_id == 0)
        return (struct thread_memory){THREAD_PART_NONE, 0, {address, span.end}};

    struct span storage = thread_storage_span(owner.descriptor, owner.tls_reach);
    uintptr_t registers = owner.descriptor + description.saved_registers_offset;
    /* The first thread's descriptor is among the loader's allocations, away from its stack. */
    const struct {
        enum thread_part part;
        uintptr_t end;
    } parts[] = {
        {owner.thread_id == subject_process_id() ? THREAD_PART_NONE : THREAD_STACK, storage.start},
        {THREAD_STORAGE, registers},
        {THREAD_SAVED_REGISTERS, registers + sizeof this_thread.saved_registers},
        {THREAD_STORAGE, storage.end},
    };
    size_t index = 0;
    while (index + 1 < COUNT_OF(parts) && address >= parts[index].end) index++;
    return (struct thread_memory){parts[index].part, owner.thread_id, {address, parts[index].end}};
}
