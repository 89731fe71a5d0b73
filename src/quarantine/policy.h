/* When to sweep, and when to make the program wait. Pure functions. */
#pragma once

#include "os/compiler.h"

struct policy_settings {
    uint64_t threshold; /* In basis points. */
    size_t floor;
    bool pacing;
};

/* What the last sweep found out about the process. */
struct policy_surroundings {
    size_t resident_bytes;
    size_t root_bytes; /* Scanned outside the heap. */
    size_t headroom;   /* Under the cgroup's memory limit; SIZE_MAX if there is none. */
};

/* Freed since the last sweep began. Failed frees are in neither this nor the bytes in use: they
 * tend to fail again, and would otherwise start a sweep at every flush. */
struct policy_backlog {
    size_t mapped_bytes; /* With the bookkeeping. */
    size_t unmapped_bytes;
};

enum urgency { SWEEP_NOT_DUE, SWEEP_DUE, SWEEP_OVERDUE };

/* The mapped backlog at which a sweep is due. */
size_t policy_trigger(struct policy_settings settings, struct policy_surroundings surroundings,
                      size_t in_use_bytes);

enum urgency policy_urgency(struct policy_settings settings,
                            struct policy_surroundings surroundings, size_t in_use_bytes,
                            struct policy_backlog backlog);
