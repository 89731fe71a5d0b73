#include "diagnose/diagnostics.h"

#include <pthread.h>
#include <string.h>

#include "arch/thread_layout.h"
#include "backend/backend.h"
#include "config/options.h"
#include "diagnose/crash.h"
#include "diagnose/origins.h"
#include "diagnose/write_check.h"
#include "elf/libc.h"
#include "elf/modules.h"
#include "os/thread_state.h"
#include "poison/places.h"
#include "sweep/cycle.h"
#include "telemetry/status_block.h"

/* The write check comes first, since its findings copy their origins. */
static void inspect_unmarked(void) {
    if (options.write_after_free) write_check_unmarked();
    if (!origins_are_on()) return;
    origins_copy_to_poison_history();
    origins_forget_unmarked();
}

static void describe_heap(void) {
    description.format = HEAP_FORMAT;
    description.page_bytes = PAGE_BYTES;
    description.thread_pointer_offset = (uintptr_t)__builtin_thread_pointer() - pthread_self();
    description.base = heap.base;
    description.size = &heap.size;
    memcpy(description.class_sizes, class_sizes, sizeof class_sizes);
    description.has_slabs = options.reuse;
    description.keeps_contents = options.freed == FREED_KEEP;
    description.poisons = options.dangling == DANGLING_POISON;
    description.origins_period = options.origins ? 1 : options.origins_sample;
    description.library = module_span(module_own());
    description.backend = backend_module();
    description.saved_registers_offset = (uintptr_t)&this_thread.saved_registers - pthread_self();
    __atomic_store_n(&status_block.description, &description, __ATOMIC_RELEASE);
}

void diagnostics_start(void) {
    describe_heap();
    cycle_inspect_with(inspect_unmarked);
    if (options.crash_report) crash_start();
}

static struct span tls_of(const struct dl_phdr_info *module) {
    struct span tls = {(uintptr_t)module->dlpi_tls_data, (uintptr_t)module->dlpi_tls_data};
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS) tls.end += module->dlpi_phdr[i].p_memsz;
    return tls;
}

/* TLS that is further away than the static area is long was allocated by malloc. */
static int extend_tls_reach(struct dl_phdr_info *info, size_t size, void *static_bytes) {
    (void)size;
    size_t reach = thread_tls_reach(pthread_self(), tls_of(info));
    if (reach < *(size_t *)static_bytes)
        description.tls_reach = larger(description.tls_reach, reach);
    return 0;
}

void description_measure_threads(void) {
    dl_iterate_phdr(extend_tls_reach, &(size_t){libc_stack_overhead()});
    places_note_tls_reach(description.tls_reach);
}
