#include "sweep/roots.h"

#include "os/memory.h"
#include "registry/protected.h"
#include "sweep/collection.h"
#include "sweep/hidden.h"

static void choose_pages(struct collection *collection, const struct mapping *part) {
    struct roots *roots = collection->roots;
    /* An empty span, so that the visitor has a turn even among mappings that hold nothing. */
    collection->visit((struct span){0}, WORK_BY_COPY, collection->context);
    if (part->kind == MAPPING_DEVICE) {
        if (part->writable) collection->device_bytes += part->span.end - part->span.start;
        return;
    }
    if (roots->narrow != NULL && roots->narrow(roots, part, collection_add, collection)) return;
    collection->saw_possible_huge_pages |= part->may_be_huge && mapping_is_shared(part);
    bool swappable = residency_misses_swap(&roots->residency, part);
    collection->saw_swappable |= swappable;
    if (!swappable || !collection->defers_swappable) collection_add_resident(collection, part);
}

static bool collect_from(struct collection *collection, enum maps_source source) {
    collection->heap_bytes = collection->private_bytes = collection->shared_bytes = 0;
    collection->device_bytes = collection->fileless_bytes = 0;
    collection->source = source;
    collection->complete = true;
    return collection_list(collection, source, choose_pages);
}

/* Returns false if a root may have been left out. */
static bool collect(struct collection *collection) {
    /* Without PAGEMAP_SCAN, ruling out untouched reservations is worth the slower smaps. */
    enum maps_source best =
        collection->roots->residency.has_scan_ioctl ? MAPS_BRIEF : MAPS_DETAILED;
    collection->defers_swappable = memory_swap_exists();
    if (!collect_from(collection, best) && !collect_from(collection, MAPS_PROBED)) return false;
    if (collection->saw_swappable && (collection->defers_swappable || memory_swap_exists()) &&
        !hidden_collect_swappable(collection))
        return false;
    if (collection->saw_possible_huge_pages && residency_is_fork_child() &&
        !hidden_collect_huge(collection))
        return false;
    return collection->complete;
}

bool roots_visit(struct roots *roots, struct span within, root_visitor *visit, void *context) {
    return collect(&(struct collection){roots, within, .visit = visit, .context = context});
}

struct listing {
    struct roots *roots;
    roots_scanner *scan;
    void *context;
    bool overflowed; /* Part of the listing has left the work list already. */
    bool complete;
};

static void scan_listed(struct listing *listing) {
    if (listing->complete || listing->roots->continues_after_failure)
        listing->complete &= listing->scan(!listing->overflowed, listing->context);
}

/* A scan from here runs on top of the listing's buffers: SWEEP_STACK_BYTES must hold both. */
static void add_to_work(struct span span, enum work_kind kind, void *context) {
    struct listing *listing = context;
    while (!work_add(&span, kind)) {
        listing->overflowed = true;
        scan_listed(listing);
        work_clear();
    }
    work_attend(listing->roots->attendant);
}

bool roots_scan(struct roots *roots, roots_scanner *scan, void *context) {
    struct listing listing = {roots, scan, context, .complete = true};
    struct collection collection = {
        roots, {0, UINTPTR_MAX}, .visit = add_to_work, .context = &listing};
    work_clear();
    roots->skipped_bytes = 0;
    if (!collect(&collection)) listing.complete = false;
    roots->source = collection.source;
    roots->heap_bytes = collection.heap_bytes;
    roots->heap_ns = collection.heap_ns;
    roots->private_bytes = collection.private_bytes;
    roots->shared_bytes = collection.shared_bytes;
    roots->fileless_bytes = collection.fileless_bytes;
    roots->skipped_bytes += collection.device_bytes;
    scan_listed(&listing);
    return listing.complete;
}

void roots_open(struct roots *roots) {
    *roots = (struct roots){0};
    protected_begin_listing();
    residency_open(&roots->residency);
}

void roots_close(struct roots *roots) {
    residency_close(&roots->residency);
}
