/* When to sweep, and when to make the program wait. Pure functions. */
#pragma once

#include "base/compiler.h"

struct policy_settings {
    uint64_t threshold; /* In basis points. */
    size_t floor;
    bool pacing, stops_world;
};

/* What the last sweep found out about the process. */
struct policy_process {
    size_t resident_bytes;
    size_t root_bytes;  /* Scanned outside the heap. */
    size_t headroom;    /* Under the cgroup's memory limit; SIZE_MAX if there is none. */
    size_t paced_bytes; /* From policy_pace; zero for a trigger that ignores what sweeps cost. */
    bool crowded;       /* Sweeps find no idle CPU. */
};

/* Freed since the last sweep began. Failed frees are in neither this nor the bytes in use: they
 * tend to fail again, and would otherwise start a sweep at every flush. */
struct policy_backlog {
    size_t mapped_bytes; /* With the bookkeeping. */
    size_t unmapped_bytes;
    size_t in_sweep_bytes; /* The mapped backlog of the sweep that is running, if one is. */
    size_t ready_bytes;    /* Released earlier, and still waiting for a thread. */
    size_t taken_bytes;    /* Allocated since the ready blocks were last reviewed. */
    size_t demand_bytes;   /* The part of that which the backend had to supply. */
};

enum urgency { SWEEP_NOT_DUE, SWEEP_DUE, SWEEP_OVERDUE };

/* The trigger that costs least in time and memory together. `break_even_bytes` is what the program
 * frees in as much CPU time as one marking takes. */
size_t policy_pace(size_t break_even_bytes, size_t resident_bytes);

/* The mapped backlog at which a sweep is due. */
size_t policy_trigger(struct policy_settings settings, struct policy_process process,
                      size_t in_use_bytes);

enum urgency policy_urgency(struct policy_settings settings, struct policy_process process,
                            size_t in_use_bytes, struct policy_backlog backlog);

/* Whether the heap is growing while blocks of other sizes lie ready and unused. */
bool policy_wants_rebalance(size_t trigger, struct policy_backlog backlog);
