#include "sweep/roots.h"

#include "backend/backend.h"
#include "elf/modules.h"
#include "os/memory.h"
#include "space/pages.h"
#include "sweep/work.h"

/* With no way to tell which pages hold data we read them all, but not of a vast reservation. */
#define LONGEST_BLIND_READ (4 * GIB)

struct collection {
    struct roots *roots;
    const struct mapping *mapping;
    void (*choose_pages)(struct collection *collection, const struct mapping *part);
    roots_scanner *scan;
    void *context;
    bool overflowed; /* Part of the listing has left the work list already. */
    bool complete;
};

static struct span own_module, backend;

static void scan_listed(struct collection *collection) {
    if (collection->complete || collection->roots->continues_after_failure)
        collection->complete &= collection->scan(!collection->overflowed, collection->context);
}

/* A scan from here runs on top of the listing's buffers: SWEEP_STACK_BYTES must hold both. */
static void add(struct collection *collection, struct span span, enum work_kind kind) {
    while (!work_add(&span, kind)) {
        collection->overflowed = true;
        scan_listed(collection);
        work_clear();
    }
}

static void add_heap_pages(struct collection *collection, heap_offset start, heap_offset end) {
    for (heap_offset run_end; start < end; start = run_end) {
        enum page_state state = pages_run(start, end, &run_end);
        if (state == PAGE_GUARDED) continue;
        collection->roots->heap_bytes += run_end - start;
        bool plain = state == PAGE_OPEN && collection->mapping->readable;
        add(collection, (struct span){heap.base + start, heap.base + run_end},
            plain ? WORK_IN_PLACE : WORK_BY_COPY);
    }
}

static bool is_in_heap(uintptr_t address) {
    return address - heap.base < heap_size();
}

static void add_pages(struct span span, void *context) {
    struct collection *collection = context;
    if (is_in_heap(span.start)) {
        uintptr_t end = smaller(span.end, heap.base + heap_size());
        add_heap_pages(collection, span.start - heap.base, end - heap.base);
        span.start = end;
    }
    enum mapping_kind kind = collection->mapping->kind;
    bool shared = kind == MAPPING_SHARED_MEMORY || kind == MAPPING_SHARED_FILE;
    *(shared ? &collection->roots->shared_bytes : &collection->roots->private_bytes) +=
        span.end - span.start;
    add(collection, span, kind == MAPPING_SHARED_FILE ? WORK_BY_COPY_OPTIONAL : WORK_BY_COPY);
}

static void choose_all_pages(struct collection *collection, const struct mapping *part) {
    if (part->span.end - part->span.start > LONGEST_BLIND_READ && !is_in_heap(part->span.start))
        collection->complete = false;
    else
        add_pages(part->span, collection);
}

static void choose_resident_pages(struct collection *collection, const struct mapping *part) {
    struct roots *roots = collection->roots;
    if (roots->narrow != NULL && roots->narrow(roots, part, add_pages, collection)) return;
    if (!residency_visit(&roots->residency, part, add_pages, collection))
        choose_all_pages(collection, part);
}

static void choose_swapped_pages(struct collection *collection, const struct mapping *part) {
    if (part->may_be_swapped && residency_needs_mincore(&collection->roots->residency, part))
        choose_all_pages(collection, part);
}

static bool is_root(const struct mapping *mapping) {
    return mapping->kind != MAPPING_DEVICE && !mapping->unwritten &&
           (mapping->kind != MAPPING_SHARED_FILE || mapping->writable);
}

/* Cuts our own memory out of a mapping: the kernel merges our mappings with the program's. */
static void visit_mapping(const struct mapping *mapping, void *context) {
    struct collection *collection = context;
    if (!is_root(mapping)) return;
    struct span ours[MOST_OWN_SPANS + 2] = {own_module, backend};
    size_t own_count = 2 + layout_own_spans(ours + 2);
    struct mapping part = *mapping;
    collection->mapping = &part;
    for (uintptr_t end = mapping->span.end; part.span.start < end;) {
        struct span gap = {end, end};
        for (size_t i = 0; i < own_count; i++)
            if (ours[i].end > part.span.start && ours[i].start < gap.start) gap = ours[i];
        part.span.end = gap.start;
        if (part.span.start < part.span.end) collection->choose_pages(collection, &part);
        part.span.start = gap.end;
    }
    collection->mapping = NULL;
}

static bool collect_from(struct collection *collection, enum maps_source source) {
    struct roots *roots = collection->roots;
    work_clear();
    roots->heap_bytes = roots->private_bytes = roots->shared_bytes = 0;
    roots->source = source;
    collection->complete = true;
    return maps_list(source, visit_mapping, collection);
}

/* Returns false if the mappings could not be listed. */
static bool collect(struct collection *collection) {
    struct roots *roots = collection->roots;
    collection->choose_pages = choose_resident_pages;
    /* Without PAGEMAP_SCAN, ruling out untouched reservations is worth the slower smaps. */
    if (!collect_from(collection, roots->residency.has_scan_ioctl ? MAPS_BRIEF : MAPS_DETAILED) &&
        !collect_from(collection, MAPS_PROBED))
        return false;
    if (!roots->residency.used_mincore || !memory_swap_in_use()) return true;
    collection->choose_pages = choose_swapped_pages;
    return maps_list(roots->source == MAPS_PROBED ? MAPS_PROBED : MAPS_DETAILED, visit_mapping,
                     collection);
}

bool roots_scan(struct roots *roots, roots_scanner *scan, void *context) {
    struct collection collection = {roots, .scan = scan, .context = context};
    if (!collect(&collection)) collection.complete = false;
    scan_listed(&collection);
    return collection.complete;
}

void roots_open(struct roots *roots) {
    if (own_module.end == 0) {
        backend = backend_module();
        own_module = module_span(module_own());
    }
    *roots = (struct roots){0};
    residency_open(&roots->residency);
}

void roots_close(struct roots *roots) {
    residency_close(&roots->residency);
}
