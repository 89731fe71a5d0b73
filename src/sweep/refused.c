#include "sweep/refused.h"

#include <sys/mman.h>

#include "arch/cpu.h"
#include "elf/gaps.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "registry/protected.h"
#include "space/shadow.h"
#include "sweep/tracker.h"

/* A page at an address of ours, which the program cannot unmap. */
static uintptr_t window(void) {
    static char room[2 * LARGEST_PAGE_BYTES];
    return align_up((uintptr_t)room, PAGE_BYTES);
}

static void visit_pointer(uintptr_t location, heap_offset target, void *context) {
    const struct edge_scan *scan = context;
    if (target < heap_size() && shadow_is_candidate(target))
        scan->visit((struct edge){location, target}, scan->context);
}

/* A word at a time, since the scan kernels store words that are not pointers too. */
static void scan_window(struct edge_scan *scan, uintptr_t page) {
    const uintptr_t *words = (const uintptr_t *)window();
    for (size_t i = 0; i < PAGE_BYTES / sizeof *words; i++)
        visit_pointer(page + i * sizeof *words,
                      heap_offset_in(__atomic_load_n(&words[i], __ATOMIC_RELAXED)), scan);
    scan->scanned_bytes += PAGE_BYTES;
}

enum second_mapping { SCANNED, NOT_SHARED, UNREADABLE };

/* A second mapping of a shared page can have its own protection, and copies no secret. */
static enum second_mapping scan_second_mapping(struct edge_scan *scan, uintptr_t page) {
    uint64_t rights = cpu_open_protection_keys();
    /* An old length of zero leaves the shared mapping where it is. */
    long result = os_call(SYS_mremap, (long)page, 0, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
                          (long)window());
    bool readable = result == (long)window() && memory_protect(window(), PAGE_BYTES, PROT_READ) &&
                    reader_can_read(window());
    if (readable) scan_window(scan, page);
    cpu_restore_protection_keys(rights);
    memory_replace(window(), PAGE_BYTES);
    if (readable) return SCANNED;
    return result == -EFAULT || result == -EINVAL ? NOT_SHARED : UNREADABLE;
}

/* The processor can read a page that is only writable or executable, and so a pipe can. */
static bool scan_through_pipe(struct edge_scan *scan, uintptr_t page) {
    uint64_t rights = cpu_open_protection_keys();
    bool copied = reader_copy_through_pipe(scan->reader, (void *)window(), page, PAGE_BYTES) > 0;
    cpu_restore_protection_keys(rights);
    if (copied) scan_window(scan, page);
    return copied;
}

/* Whether an inaccessible page with no record must be a guard, or else was never written. */
static bool was_never_hidden(enum work_kind kind) {
    if (kind == WORK_BY_COPY || kind == WORK_IN_PLACE) return protected_is_whole_since_listing();
    return (kind == WORK_PROTECTED || kind == WORK_UNCLASSIFIED) && protected_is_whole();
}

/* mincore calls such a page resident if the process may not write the file. A userfaultfd can make
 * a shared page that holds data look the same. */
static bool is_past_its_file(uintptr_t page, enum work_kind kind) {
    return (kind == WORK_BY_COPY || !tracker_program_has_userfaultfd()) &&
           memory_has_no_backing(page);
}

/* mincore calls such a page resident whenever the file's is. */
static bool is_gap_in_library(const struct edge_scan *scan, uintptr_t page) {
    uintptr_t header = gaps_find_header(page);
    return header != 0 && reader_copy(scan->reader, (void *)window(), header, PAGE_BYTES) > 0 &&
           gaps_include((const void *)window(), page - header);
}

bool refused_settle_page(struct edge_scan *scan, uintptr_t page, enum work_kind kind) {
    if (kind == WORK_ANONYMOUS) kind = WORK_BY_COPY;
    if (kind == WORK_SHARED_ANONYMOUS) kind = WORK_SHARED_MEMORY;
    if (kind == WORK_SECRET || kind == WORK_SHARED_MEMORY) {
        enum second_mapping outcome = scan_second_mapping(scan, page);
        if (outcome == SCANNED) return true;
        if (outcome == UNREADABLE && kind == WORK_SECRET) return false;
    }
    enum protected_state state = protected_visit(page, visit_pointer, scan);
    if (state == PAGE_HAS_RECORD) return true;
    enum page_contents contents = residency_page_contents(scan->residency, page);
    if (contents == PAGE_IS_EMPTY) return true;
    if (kind == WORK_BY_COPY_OPTIONAL) {
        scan->skipped_bytes += PAGE_BYTES;
        return true;
    }
    if (state == PAGE_IS_ACCESSIBLE) return kind == WORK_PROTECTED && scan_through_pipe(scan, page);
    return (contents == PAGE_MAY_HOLD_DATA && was_never_hidden(kind)) ||
           is_past_its_file(page, kind) || is_gap_in_library(scan, page);
}
