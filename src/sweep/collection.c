#include "sweep/collection.h"

#include "backend/backend.h"
#include "config/options.h"
#include "elf/modules.h"
#include "os/syscall.h"
#include "poison/poison.h"
#include "registry/shared_pages.h"
#include "space/pages.h"

/* With no way to tell which pages hold data we read them all, but not of a vast reservation. */
#define LONGEST_BLIND_READ (4 * GIB)

static enum work_kind work_for(const struct mapping *mapping) {
    switch (mapping->kind) {
    case MAPPING_SECRET:
        return WORK_SECRET;
    case MAPPING_SHARED_FILE:
        return WORK_BY_COPY_OPTIONAL;
    case MAPPING_SHARED_MEMORY:
        return mapping->has_no_file && mapping->readable ? WORK_SHARED_ANONYMOUS
                                                         : WORK_SHARED_MEMORY;
    case MAPPING_UNKNOWN:
        return WORK_UNCLASSIFIED;
    default:
        if (!mapping->readable) return WORK_PROTECTED;
        return mapping->has_no_file ? WORK_ANONYMOUS : WORK_BY_COPY;
    }
}

static void add_heap_pages(struct collection *collection, heap_offset start, heap_offset end) {
    for (heap_offset run_end; start < end; start = run_end) {
        enum page_state state = pages_run(start, end, &run_end);
        if (state == PAGE_GUARDED || state == PAGE_PARKED) continue;
        collection->heap_bytes += run_end - start;
        bool plain = state == PAGE_OPEN && collection->mapping->readable;
        collection->visit((struct span){heap.base + start, heap.base + run_end},
                          plain ? WORK_IN_PLACE : work_for(collection->mapping),
                          collection->context);
    }
}

void collection_add(struct span span, void *context) {
    struct collection *collection = context;
    if (heap_holds(span.start)) {
        uintptr_t end = smaller(span.end, heap.base + heap_size());
        add_heap_pages(collection, span.start - heap.base, end - heap.base);
        span.start = end;
    }
    *(mapping_is_shared(collection->mapping) ? &collection->shared_bytes
                                             : &collection->private_bytes) += span.end - span.start;
    if (collection->mapping->has_no_file) collection->fileless_bytes += span.end - span.start;
    collection->visit(span, work_for(collection->mapping), collection->context);
}

bool collection_is_vast(const struct mapping *part) {
    return part->span.end - part->span.start > LONGEST_BLIND_READ && !heap_holds(part->span.start);
}

void collection_add_all(struct collection *collection, const struct mapping *part) {
    if (collection_is_vast(part))
        collection->complete = false;
    else
        collection_add(part->span, collection);
}

void collection_add_resident(struct collection *collection, const struct mapping *part) {
    const struct residency *residency = &collection->roots->residency;
    if (shared_pages_stand_in(residency, part) &&
        shared_pages_visit(residency, part, collection_add, collection))
        return;
    if (!residency_visit(residency, part, collection_add, collection))
        collection_add_all(collection, part);
}

enum { SPANS_OUTSIDE_SLOTS = 3, MOST_SPANS = SPANS_OUTSIDE_SLOTS + MOST_OWN_SPANS };

static size_t find_own_spans(struct span ours[MOST_SPANS], struct span near) {
    static struct span own_module, backend;
    if (own_module.end == 0) {
        backend = backend_module();
        own_module = module_span(module_own());
    }
    ours[0] = own_module;
    ours[1] = backend;
    ours[2] = poison_reserved_span();
    return SPANS_OUTSIDE_SLOTS + layout_own_spans(ours + SPANS_OUTSIDE_SLOTS, near);
}

/* The heap's mappings come in one run, and the stack comes after them. */
static void time_the_heap(struct collection *collection, const struct mapping *mapping) {
    bool was_inside = collection->entered_heap_at != 0;
    if (collection->within.start != 0 || heap_holds(mapping->span.start) == was_inside) return;
    uint64_t now = os_thread_time_ns();
    if (was_inside) collection->heap_ns += now - collection->entered_heap_at;
    collection->entered_heap_at = was_inside ? 0 : now;
}

/* Under freed=keep, tracing and wiping go by the pages' states alone, and a raw system call changes
 * a protection without our knowing. Only a whole listing has true protections for the heap. */
static void notice_protected_heap(const struct collection *collection,
                                  const struct mapping *mapping) {
    if (options.freed == FREED_KEEP && collection->within.start == 0 &&
        mapping->kind != MAPPING_UNKNOWN && !(mapping->readable && mapping->writable))
        pages_note_altered(mapping->span.start, mapping->span.end - mapping->span.start);
}

/* Cuts our own memory out of a mapping: the kernel merges our mappings with the program's. */
static void visit_mapping(const struct mapping *mapping, void *context) {
    struct collection *collection = context;
    time_the_heap(collection, mapping);
    notice_protected_heap(collection, mapping);
    struct mapping part = *mapping;
    part.span.start = larger(mapping->span.start, collection->within.start);
    uintptr_t end = smaller(mapping->span.end, collection->within.end);
    if (part.span.start >= end || !mapping_may_be_written(mapping)) return;
    struct span ours[MOST_SPANS];
    size_t own_count = find_own_spans(ours, mapping->span);
    collection->mapping = &part;
    while (part.span.start < end) {
        struct span gap = {end, end};
        for (size_t i = 0; i < own_count; i++)
            if (ours[i].end > part.span.start && ours[i].start < gap.start) gap = ours[i];
        part.span.end = gap.start;
        if (part.span.start < part.span.end) collection->choose_pages(collection, &part);
        part.span.start = gap.end;
    }
    collection->mapping = NULL;
}

bool collection_list(struct collection *collection, enum maps_source source, page_chooser *choose) {
    collection->choose_pages = choose;
    struct span within = collection->within;
    if (!heap_holds(within.start) || !heap_holds(within.end - 1))
        return maps_list(source, visit_mapping, collection);
    /* Freeing a large block need not wait for a list. It is not known to be readable. */
    visit_mapping(&(struct mapping){within, MAPPING_ANONYMOUS, .may_be_swapped = true}, collection);
    return true;
}
