/* Which pages to scan: all that the program can have written, and none of ours or the backend's. */
#pragma once

#include "crew/work.h"
#include "proc/residency.h"

struct roots {
    struct residency residency;
    enum maps_source source;                        /* What the last listing had to use. */
    size_t heap_bytes, private_bytes, shared_bytes; /* What the last listing found of each. */
    size_t fileless_bytes; /* Outside the heap: what a still program lets us read in place. */
    size_t skipped_bytes;  /* Of the last listing: writable, but a device's, or unreadable. */
    uint64_t heap_ns;      /* The CPU time that the last listing spent on the heap. */

    struct attendant attendant;

    bool program_is_still; /* From before the listing until its scan ends. */
    bool will_poison;      /* So pointers are noted for that, and marked only afterwards. */

    /* For diagnostics: scans what was listed even after a failure, which dooms a sweep. */
    bool continues_after_failure;

    /* May stand in for the residency of a mapping, to visit fewer pages. Returns whether it did. */
    bool (*narrow)(const struct roots *roots, const struct mapping *mapping, span_visitor *visit,
                   void *context);
};

void roots_open(struct roots *roots);
void roots_close(struct roots *roots);

/* Scans the work list, which is either the whole listing or one part of it. Returns false if a
 * page could not be read. */
typedef bool roots_scanner(bool is_whole_listing, void *context);

/* Lists the roots on the work list, and then calls the scanner. This needs no new memory: whenever
 * the list is full and cannot grow, it is scanned and emptied, and the listing goes on.
 * Returns false if a root may not have been scanned. */
bool roots_scan(struct roots *roots, roots_scanner *scan, void *context);

typedef void root_visitor(struct span pages, enum work_kind kind, void *context);

/* Visits the roots in a range, and leaves the work list alone. Returns false if one may have been
 * left out. */
bool roots_visit(struct roots *roots, struct span within, root_visitor *visit, void *context);

/* The size of the last listing, in all its parts. */
static inline size_t roots_bytes(const struct roots *roots) {
    return roots->heap_bytes + roots->private_bytes + roots->shared_bytes;
}
