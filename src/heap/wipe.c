#include "heap/wipe.h"

#include <string.h>

#include "arch/cpu.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "proc/reader.h"
#include "space/pages.h"

static void wipe_open(heap_offset start, heap_offset end) {
    heap_offset first_page = align_up(start, PAGE_BYTES), last_page = align_down(end, PAGE_BYTES);
    if (end - start <= LONGEST_MEMSET) {
        memset(heap_pointer(start), 0, end - start);
        return;
    }
    memset(heap_pointer(start), 0, first_page - start);
    memory_discard(heap.base + first_page, last_page - first_page);
    memset(heap_pointer(last_page), 0, end - last_page);
}

/* The kernel does the writing, since it reports a protected page where we would fault. */
static bool wipe_altered(heap_offset start, heap_offset end) {
    static char zeros[SMALLEST_PAGE_BYTES];
    int thread_id = os_thread_id();
    uint64_t rights = cpu_open_protection_keys();
    for (size_t length; start < end; start += length) {
        length = smaller(end - start, sizeof zeros);
        if (reader_copy_by_system_call(thread_id, heap_pointer(start), (uintptr_t)zeros, length) !=
            (long)length)
            break;
    }
    cpu_restore_protection_keys(rights);
    return start == end;
}

bool wipe_blocks(unsigned reader, heap_offset start, size_t length) {
    heap_offset end = start + length, pages_end = align_up(end, PAGE_BYTES);
    bool wiped = true;
    if (length >= PAGE_BYTES) pages_restore(start, length);
    pages_claim(reader, start, pages_end);
    for (heap_offset run_end; start < end && wiped; start = run_end) {
        enum page_state state = pages_run(align_down(start, PAGE_BYTES), pages_end, &run_end);
        if (state == PAGE_OPEN) wipe_open(start, smaller(run_end, end));
        if (state == PAGE_ALTERED) wiped = wipe_altered(start, smaller(run_end, end));
    }
    pages_unclaim(reader);
    return wiped;
}
