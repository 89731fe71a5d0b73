/* One sweep: lock in the quarantine, mark from the roots, release what is unmarked.
 * One thread at a time, on a stack of ours, with signals blocked. */
#pragma once

#include "base/compiler.h"

struct cycle_request {
    bool program_waits;       /* Its CPUs are free for helpers. */
    bool demanded;            /* Someone wants all that can be released, whatever that costs. */
    void (*progressed)(void); /* Called whenever the backlog has fallen. */
};

/* Returns whether the sweep was complete. */
bool cycle_run(struct cycle_request request);

/* At start-up: has every complete sweep call this between marking and release. */
void cycle_inspect_with(void (*inspect)(void));

/* Gives back what was kept for reuse. Any thread, outside the gate. */
void cycle_trim(void);
/* The same, but only what is not being asked for, and only to the backend. */
void cycle_rebalance(void);

/* The update lock covers the phases that change the quarantine and the heap. fork holds it: a
 * marking that a child inherits half done only makes its next sweep more careful. */
void cycle_hold_updates(void);
void cycle_allow_updates(void);
void cycle_reset_in_child(void);
