/* One listing of the roots, as the files that choose its pages share it. */
#pragma once

#include "sweep/roots.h"

struct collection;
/* Adds the pages to scan of one part of a mapping. */
typedef void page_chooser(struct collection *collection, const struct mapping *part);

struct collection {
    struct roots *roots;
    struct span within;
    root_visitor *visit;
    void *context;

    enum maps_source source;
    page_chooser *choose_pages;
    const struct mapping *mapping; /* The part that pages are being chosen from. */
    size_t heap_bytes, private_bytes, shared_bytes, device_bytes;
    size_t fileless_bytes; /* The part of the private and the shared that has no file. */
    uint64_t heap_ns, entered_heap_at; /* CPU time that went on the heap's mappings. */
    bool complete;

    bool defers_swappable; /* There is swap, so leave those mappings to `hidden_collect_swappable`.
                            */
    bool saw_swappable, saw_absent_page, saw_possible_huge_pages;
};

/* Returns false if the mappings could not be listed. */
bool collection_list(struct collection *collection, enum maps_source source, page_chooser *choose);

/* Its context is the collection. */
span_visitor collection_add;
page_chooser collection_add_all, collection_add_resident;

/* Too long for collection_add_all, which then fails the sweep. */
bool collection_is_vast(const struct mapping *part);

static inline size_t collection_bytes(const struct collection *collection) {
    return collection->heap_bytes + collection->private_bytes + collection->shared_bytes;
}
