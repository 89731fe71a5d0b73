#include "sweep/secret.h"

#include <sys/mman.h>

#include "arch/cpu.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "space/shadow.h"

/* A word at a time, since the scan kernels store words that are not pointers too. */
static void visit_edges(const struct edge_scan *scan, const uintptr_t *words, uintptr_t page) {
    for (size_t i = 0; i < PAGE_BYTES / sizeof *words; i++) {
        heap_offset target = heap_offset_in(__atomic_load_n(&words[i], __ATOMIC_RELAXED));
        if (target < heap_size() && shadow_is_candidate(target))
            scan->visit((struct edge){page + i * sizeof *words, target}, scan->context);
    }
}

enum secret_outcome secret_scan_page(const struct edge_scan *scan, uintptr_t page) {
    static char room[2 * LARGEST_PAGE_BYTES];
    uintptr_t window = align_up((uintptr_t)room, PAGE_BYTES);
    uint32_t rights = cpu_open_protection_keys();
    /* An old length of zero leaves the shared mapping where it is. */
    long result =
        os_call(SYS_mremap, (long)page, 0, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, (long)window);
    bool readable = result == (long)window && memory_protect(window, PAGE_BYTES, PROT_READ) &&
                    reader_can_read(window);
    if (readable) visit_edges(scan, (const uintptr_t *)window, page);
    cpu_restore_protection_keys(rights);
    memory_replace(window, PAGE_BYTES);
    if (readable) return SECRET_SCANNED;
    return result == -EFAULT || result == -EINVAL ? SECRET_GONE : SECRET_UNREADABLE;
}
