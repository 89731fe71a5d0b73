#include "proc/write_tracking.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>

#include "os/file.h"
#include "os/syscall.h"

int write_protection_open(void) {
    int protector =
        (int)os_call(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | LINUX_UFFD_USER_MODE_ONLY);
    struct uffdio_api api = {.api = UFFD_API,
                             .features = LINUX_UFFD_WP_ASYNC | LINUX_UFFD_WP_UNPOPULATED};
    if (protector < 0 || os_call(SYS_ioctl, protector, (long)UFFDIO_API, (long)&api) == 0)
        return protector;
    file_close(protector);
    return -1;
}

static struct pagemap_query narrowed(const struct mapping *mapping, uint64_t with,
                                     uint64_t without) {
    struct pagemap_query query = residency_query(mapping);
    query.all_of |= with | without;
    query.inverted |= without;
    return query;
}

/* A mapping that is new, or has moved, is not tracked. Older kernels move its protection bits
 * with it, so those bits mean nothing until all of its pages have been visited again. */
int write_protection_visit(int protector, int pagemap, const struct mapping *mapping, bool protect,
                           span_visitor *visit, void *context) {
    struct span span = mapping->span;
    struct pagemap_query untracked = narrowed(mapping, 0, SCAN_PAGE_TRACKED);
    struct pagemap_query written = narrowed(mapping, SCAN_PAGE_TRACKED | SCAN_PAGE_WRITTEN, 0);
    if (!protect)
        return write_protection_visit_untracked(pagemap, mapping, visit, context) &&
                       pagemap_scan(pagemap, span, written, visit, context)
                   ? 0
                   : -EIO;
    bool any_untracked = false;
    if (!pagemap_scan(pagemap, span, untracked, span_note_found, &any_untracked)) return -EIO;
    if (any_untracked) {
        struct uffdio_register request = {.range = {span.start, span.end - span.start},
                                          .mode = UFFDIO_REGISTER_MODE_WP};
        long error = os_call(SYS_ioctl, protector, (long)UFFDIO_REGISTER, (long)&request);
        if (error != 0) return (int)error;
        written = residency_query(mapping);
    }
    written.flags = SCAN_PROTECT_MATCHES;
    return pagemap_scan(pagemap, span, written, visit, context) ? 0 : -EIO;
}

bool write_protection_visit_untracked(int pagemap, const struct mapping *mapping,
                                      span_visitor *visit, void *context) {
    return pagemap_scan(pagemap, mapping->span, narrowed(mapping, 0, SCAN_PAGE_TRACKED), visit,
                        context);
}

/* The kernel has a loop of its own for exactly this query. */
bool write_protection_visit_unprotected(int pagemap, struct span span, span_visitor *visit,
                                        void *context) {
    struct pagemap_query query = {.all_of = SCAN_PAGE_WRITTEN, .reported = SCAN_PAGE_WRITTEN};
    return pagemap_scan(pagemap, span, query, visit, context);
}

static void touch(uintptr_t page) {
    ++*(volatile char *)page;
}

bool write_protection_prove(int protector, int pagemap, uintptr_t page) {
    const struct mapping trial = {{page, page + PAGE_BYTES}, .kind = MAPPING_ANONYMOUS};
    bool at_first = false, while_unwritten = false, once_written = false, seen_quickly = false;
    touch(page);
    write_protection_visit(protector, pagemap, &trial, true, span_note_found, &at_first);
    write_protection_visit(protector, pagemap, &trial, false, span_note_found, &while_unwritten);
    touch(page);
    write_protection_visit(protector, pagemap, &trial, false, span_note_found, &once_written);
    write_protection_visit_unprotected(pagemap, trial.span, span_note_found, &seen_quickly);
    return at_first && !while_unwritten && once_written && seen_quickly;
}

bool soft_dirty_visit(int pagemap, const struct mapping *mapping, span_visitor *visit,
                      void *context) {
    return pagemap_read(pagemap, mapping->span, PAGEMAP_SOFT_DIRTY, PAGEMAP_FILE, visit, context);
}

bool soft_dirty_is_set(int pagemap, uintptr_t page) {
    bool set = false;
    pagemap_read(pagemap, (struct span){page, page + PAGE_BYTES}, PAGEMAP_SOFT_DIRTY, 0,
                 span_note_found, &set);
    return set;
}

bool soft_dirty_clear_and_prove(int pagemap, uintptr_t page) {
    static const char clear_soft_dirty[] = "4";
    touch(page);
    /* On a kernel without the bit, this spares the program a pointless round of page faults. */
    if (!soft_dirty_is_set(pagemap, page)) return false;
    int control = (int)os_call(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/clear_refs",
                               O_WRONLY | O_CLOEXEC);
    bool cleared = control >= 0 && os_call(SYS_write, control, (long)clear_soft_dirty, 1) == 1 &&
                   !soft_dirty_is_set(pagemap, page);
    file_close(control);
    touch(page);
    return cleared && soft_dirty_is_set(pagemap, page);
}
