#include "proc/residency.h"

#include "os/file.h"
#include "os/memory.h"
#include "os/syscall.h"

static bool is_fork_child;

void page_run_finish(struct page_run *run) {
    if (run->span.start != run->span.end) run->visit(run->span, run->context);
}

void page_run_add(struct page_run *run, uintptr_t page) {
    if (page != run->span.end) {
        page_run_finish(run);
        run->span.start = page;
    }
    run->span.end = page + PAGE_BYTES;
}

bool pagemap_scan(int pagemap, struct span span, struct pagemap_query query, span_visitor *visit,
                  void *context) {
    /* Below the kernel's own batch, which is at least 512, so that one call is one walk. */
    struct pagemap_region regions[256];
    query.size = sizeof query;
    query.regions = (uintptr_t)regions;
    /* The kernel clears a buffer of this size for each call. */
    query.region_capacity = smaller(COUNT_OF(regions), (span.end - span.start) / PAGE_BYTES + 1);
    query.end = span.end;
    for (query.start = span.start; query.start < span.end; query.start = query.walk_end) {
        long count = os_call(SYS_ioctl, pagemap, (long)LINUX_PAGEMAP_SCAN, (long)&query);
        if (count < 0 || query.walk_end <= query.start) return false;
        for (long i = 0; i < count; i++)
            visit((struct span){regions[i].start, regions[i].end}, context);
    }
    return true;
}

bool pagemap_read(int pagemap, struct span span, uint64_t required, uint64_t excluded,
                  span_visitor *visit, void *context) {
    uint64_t entries[1024];
    struct page_run run = {.visit = visit, .context = context};
    for (uintptr_t page = span.start; page < span.end;) {
        size_t count = smaller((span.end - page) / PAGE_BYTES, COUNT_OF(entries));
        long length = (long)(count * sizeof *entries);
        if (os_call(SYS_pread64, pagemap, (long)entries, length,
                    (long)(page / PAGE_BYTES * sizeof *entries)) != length)
            return false;
        for (size_t i = 0; i < count; i++, page += PAGE_BYTES)
            if ((entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) &&
                (entries[i] & (required | excluded | PAGEMAP_GUARD)) == required)
                page_run_add(&run, page);
    }
    page_run_finish(&run);
    return true;
}

static bool visit_in_core(struct span span, span_visitor *visit, void *context) {
    unsigned char in_core[MINCORE_PAGES];
    struct page_run run = {.visit = visit, .context = context};
    size_t batch = sizeof in_core;
    for (uintptr_t page = span.start; page < span.end;) {
        size_t count = smaller((span.end - page) / PAGE_BYTES, batch);
        long result = os_call(SYS_mincore, (long)page, (long)(count * PAGE_BYTES), (long)in_core);
        if (result == -ENOMEM) {
            /* Some pages were unmapped meanwhile: close in on the hole, and step over it. */
            batch = larger(count / 2, 1);
            if (count == 1) page += PAGE_BYTES;
            continue;
        }
        if (result != 0) return false;
        for (size_t i = 0; i < count; i++, page += PAGE_BYTES)
            if (in_core[i] & 1) page_run_add(&run, page);
        batch = smaller(batch * 2, sizeof in_core);
    }
    page_run_finish(&run);
    return true;
}

void span_note_found(struct span span, void *found) {
    (void)span;
    *(bool *)found = true;
}

/* Emulated kernels answer without knowing: a method is believed only if it finds a stack page. */
static struct span page_around(const void *address) {
    uintptr_t page = align_down((uintptr_t)address, PAGE_BYTES);
    return (struct span){page, page + PAGE_BYTES};
}

bool residency_mincore_works(void) {
    unsigned char in_core = 0;
    return os_call(SYS_mincore, (long)page_around(&in_core).start, PAGE_BYTES, (long)&in_core) ==
               0 &&
           (in_core & 1);
}

void residency_open(struct residency *residency) {
    *residency = (struct residency){.pagemap = file_open("/proc/thread-self/pagemap"),
                                    .has_mincore = residency_mincore_works()};
    bool found = false;
    struct span known = page_around(&found);
    if (residency->pagemap < 0) return;
    pagemap_scan(residency->pagemap, known, (struct pagemap_query){.any_of = SCAN_PAGE_PRESENT},
                 span_note_found, &found);
    residency->has_scan_ioctl = found;
    if (!found) pagemap_read(residency->pagemap, known, 0, 0, span_note_found, &found);
    if (!found) residency_close(residency);
}

void residency_close(struct residency *residency) {
    file_close(residency->pagemap);
    residency->pagemap = -1;
}

void residency_note_fork(void) {
    is_fork_child = true;
}

bool residency_is_fork_child(void) {
    return is_fork_child;
}

/* A shared mapping may hold what our page tables do not show. A file may be too long to read whole,
 * so without mincore they must do for one, unless fork has emptied them. */
static bool needs_mincore(const struct residency *residency, const struct mapping *mapping) {
    if (residency->pagemap < 0 || mapping->kind == MAPPING_UNKNOWN) return true;
    if (mapping->kind == MAPPING_SHARED_FILE) return residency->has_mincore || is_fork_child;
    return mapping_is_shared(mapping);
}

/* Without mincore, the mappings that need it are read whole. */
bool residency_misses_swap(const struct residency *residency, const struct mapping *mapping) {
    if (mapping->kind == MAPPING_SECRET || (mapping_is_shared(mapping) && mapping->is_on_disk))
        return false;
    return needs_mincore(residency, mapping) ? residency->has_mincore : mapping_is_shared(mapping);
}

/* A written page of a private file mapping has become anonymous. */
struct pagemap_query residency_query(const struct mapping *mapping) {
    uint64_t excluded =
        SCAN_PAGE_ZERO | (mapping->kind == MAPPING_PRIVATE_FILE ? SCAN_PAGE_FILE : 0);
    return (struct pagemap_query){
        .inverted = excluded, .all_of = excluded, .any_of = SCAN_PAGE_PRESENT | SCAN_PAGE_SWAPPED};
}

bool residency_visit(const struct residency *residency, const struct mapping *mapping,
                     span_visitor *visit, void *context) {
    if (needs_mincore(residency, mapping))
        return residency->has_mincore && visit_in_core(mapping->span, visit, context);
    bool skip_file = mapping->kind == MAPPING_PRIVATE_FILE;
    if (!residency->has_scan_ioctl)
        return pagemap_read(residency->pagemap, mapping->span, 0, skip_file ? PAGEMAP_FILE : 0,
                            visit, context);
    return pagemap_scan(residency->pagemap, mapping->span, residency_query(mapping), visit,
                        context);
}

/* With no nodes to move them to, move_pages only says where each mapped page is. */
static bool visit_by_node(struct span span, span_visitor *visit, void *context) {
    uintptr_t pages[256];
    int nodes[COUNT_OF(pages)];
    struct page_run run = {.visit = visit, .context = context};
    while (span.start < span.end) {
        size_t count = smaller((span.end - span.start) / PAGE_BYTES, COUNT_OF(pages));
        for (size_t i = 0; i < count; i++, span.start += PAGE_BYTES) pages[i] = span.start;
        if (os_call(SYS_move_pages, 0, (long)count, (long)pages, 0, (long)nodes) != 0) return false;
        for (size_t i = 0; i < count; i++)
            if (nodes[i] >= 0) page_run_add(&run, pages[i]);
    }
    page_run_finish(&run);
    return true;
}

bool residency_visit_mapped(const struct residency *residency, struct span span,
                            span_visitor *visit, void *context) {
    if (residency->has_scan_ioctl)
        return pagemap_scan(residency->pagemap, span,
                            (struct pagemap_query){.any_of = SCAN_PAGE_PRESENT | SCAN_PAGE_SWAPPED},
                            visit, context);
    if (residency->pagemap >= 0)
        return pagemap_read(residency->pagemap, span, 0, 0, visit, context);
    bool works = false;
    visit_by_node(page_around(&works), span_note_found, &works);
    return works && visit_by_node(span, visit, context);
}

enum page_contents residency_page_contents(const struct residency *residency, uintptr_t page) {
    uint64_t entry = 0;
    bool known = residency->pagemap >= 0 &&
                 os_call(SYS_pread64, residency->pagemap, (long)&entry, sizeof entry,
                         (long)(page / PAGE_BYTES * sizeof entry)) == sizeof entry;
    bool found = (entry & PAGEMAP_PRESENT) != 0;
    /* mincore calls a page in swap absent. */
    bool may_be_in_swap = !known && memory_swap_in_use();
    if (!found && residency->has_mincore)
        known = visit_in_core((struct span){page, page + PAGE_BYTES}, span_note_found, &found);
    if (found) return PAGE_HOLDS_DATA;
    bool swapped = (entry & (PAGEMAP_SWAPPED | PAGEMAP_GUARD)) == PAGEMAP_SWAPPED;
    return known && !swapped && !may_be_in_swap ? PAGE_IS_EMPTY : PAGE_MAY_HOLD_DATA;
}
