/* Reads the pages on the work list, and reports each pointer to a candidate as an edge.
 * Marking, tracing, poisoning and the pin report are this one scan with different visitors. */
#pragma once

#include "crew/work.h"
#include "proc/reader.h"
#include "proc/residency.h"
#include "space/layout.h"

/* The program may have changed or unmapped the pointer since it was read. */
struct edge {
    uintptr_t location; /* The pointer's own address, even if it was read from a copy. */
    heap_offset target; /* The byte of a candidate that it points to. */
};

/* Runs on every worker at once, and perhaps under a claim on heap pages. A thread inside the gate
 * may be waiting for that claim, so a visitor must not enter the gate. */
typedef void edge_visitor(struct edge edge, void *context);

struct edge_scan {
    struct reader *reader;
    const struct residency *residency;
    edge_visitor *visit;
    void *context;
    bool needs_locations; /* Or else an edge's location may be zero, which saves time. */
    /* Chooses among the heap pages that are read in place. NULL chooses them all. */
    bool (*wants_page)(heap_offset page);
    /* No thread of the program can run, so nothing can unmap memory that has no file. */
    bool program_is_still;
    bool continues_after_failure; /* Or else the scan ends at a page that cannot be read. */
    struct attendant attendant;
    _Atomic size_t scanned_bytes; /* Each scan adds to it. */
    size_t skipped_bytes;         /* Optional pages that hold data, and could not be read. */
};

/* Uses up the work list. Returns false if a page with data in it could not be read.
 * For the thread that opened the reader, with the cycle's lock held. */
bool edges_scan_work(struct edge_scan *scan, unsigned workers);
/* The same for pages that are not on the work list. It copies them all, on this thread. */
bool edges_scan_pages(struct edge_scan *scan, struct span pages, enum work_kind kind);

/* The same for the granules of one block, in place, on any worker. The caller has opened the
 * protection keys. Returns false if it left out a page that the program has altered. */
bool edges_scan_block(struct edge_scan *scan, unsigned seat, heap_offset start, size_t length);
