/* Which pages to scan: all that the program can have written, and none of ours or the backend's. */
#pragma once

#include "proc/residency.h"

struct roots {
    struct residency residency;
    enum maps_source source;                        /* What the last listing had to use. */
    size_t heap_bytes, private_bytes, shared_bytes; /* What the work list holds of each. */

    /* May stand in for the residency of a mapping, to visit fewer pages. Returns whether it did. */
    bool (*narrow)(const struct roots *roots, const struct mapping *mapping, span_visitor *visit,
                   void *context);
};

void roots_open(struct roots *roots);
void roots_close(struct roots *roots);

/* Fills the work list. Returns false if a root may be missing from it. */
bool roots_collect(struct roots *roots);
