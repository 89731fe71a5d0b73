/* jemalloc maps its records 2 MiB at a time and uses a tenth of that, and its globals hold a table
 * of 2 MiB of which it uses a page or two. None of its settings reliably keeps huge pages off
 * these: thp:never does not in every release, nor without /sys. */
#include "backend/huge_pages.h"

#include <sys/mman.h>

#include "backend/backend.h"
#include "backend/jemalloc_copy.h"
#include "elf/modules.h"
#include "os/memory.h"

/* linked_jemalloc.ld defines these, in the standalone library. */
extern HIDDEN __attribute__((weak)) char linked_bss_start[], linked_bss_end[];

static struct span shared_library;
static size_t most_advised_bytes;

static void advise(struct span span) {
    if (span.start != span.end)
        memory_advise(span.start, align_up(span.end - span.start, PAGE_BYTES), MADV_NOHUGEPAGE);
}

void huge_pages_refuse(size_t first_bytes) {
    module_handle library = module_by_soname(JEMALLOC_SONAME);
    most_advised_bytes = first_bytes;
    if (library != NULL) shared_library = module_span(library);
    advise(shared_library);
    advise((struct span){(uintptr_t)linked_bss_start, (uintptr_t)linked_bss_end});
}

void backend_after_mapping(const void *caller, uintptr_t mapping, size_t length) {
    static _Atomic size_t mapped_bytes;
    if (span_holds(shared_library, (uintptr_t)caller) && length >= RECORD_BLOCK_BYTES &&
        atomic_fetch_add(&mapped_bytes, length) + length <= most_advised_bytes)
        advise((struct span){mapping, mapping + length});
}
