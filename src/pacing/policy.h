/* When to sweep, and when to make the program wait. Pure functions: docs/design.md has the model,
 * and an example. */
#pragma once

#include "base/compiler.h"

struct policy_settings {
    uint64_t threshold; /* In basis points. */
    size_t floor;
    bool pacing;
    bool has_own_threshold; /* The user set it, as a share of the heap. */
};

struct policy_process {
    size_t heap_bytes;     /* In use, whether or not it was ever touched. */
    size_t root_bytes;     /* Scanned outside the heap. */
    size_t resident_bytes; /* Without the quarantine. */
    uint64_t listing_ns;   /* The CPU time to list what lies outside the heap. */
    /* What the program frees in as much CPU time as a sweep costs. Zero if unknown or unwanted. */
    size_t break_even_bytes;
    size_t headroom; /* Under the cgroup's memory limit; SIZE_MAX if there is none. */
    bool addresses_are_scarce;
};

/* Freed since the last sweep began. Pinned blocks are in neither this nor the bytes in use: they
 * tend to stay pinned, and would otherwise start a sweep at every flush. */
struct policy_backlog {
    size_t mapped_bytes; /* With the bookkeeping. */
    size_t unmapped_bytes, unmapped_blocks;
    size_t in_sweep_bytes; /* The mapped backlog of the sweep that is running, if one is. */
};

/* The memory that the backlog takes up. */
size_t policy_weight(struct policy_backlog backlog);

/* What a sweep costs, in bytes that could be scanned in that time. */
size_t policy_sweep_size(struct policy_process process);

/* The weight at which a sweep is due. */
size_t policy_trigger(struct policy_settings settings, struct policy_process process);

enum urgency { SWEEP_NOT_DUE, SWEEP_DUE, SWEEP_OVERDUE };

enum urgency policy_urgency(struct policy_settings settings, struct policy_process process,
                            struct policy_backlog backlog);
