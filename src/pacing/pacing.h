/* Measures what the policy needs to know, and asks it. */
#pragma once

#include "pacing/policy.h"

/* Once the options have been read. */
void pacing_start(void);

/* For any thread. */
enum urgency pacing_urgency(void);
/* Whether a sweep that is not due would give back enough for its cost: in a process that has
 * fallen idle, or that asks for a trim and has this much to give. */
bool pacing_wants_idle_sweep(void);
bool pacing_wants_trim_sweep(size_t backlog_bytes);
/* Whether the heap is growing while blocks of other sizes lie ready and unused. */
bool pacing_wants_rebalance(void);

/* The rest is for the thread that holds the cycle's lock. */

struct sweep_cost {
    size_t freed_bytes; /* The weight of the backlog that the sweep took. */
    /* CPU time of the sweeping thread: all of it, the marking, and the scans within that. */
    uint64_t whole_ns, marking_ns, scanning_ns;
    /* Of one listing, without the heap. The heap's part grows with the quarantine, so a trigger
     * that rose with it could rise for ever. */
    uint64_t listing_ns;
    uint64_t helpers_ns;
    uint64_t copying_ns;  /* What the scans would save if the program were still. */
    uint64_t tracking_ns; /* What the program lost to the write tracker and the stop. */
    bool in_background, complete;
};

/* The weight of the backlog, for `freed_bytes`. */
size_t pacing_begin_sweep(void);
/* Sets the next trigger from what this sweep cost. */
void pacing_end_sweep(struct sweep_cost cost);

void pacing_reset_in_child(void);
