/* The global list: blocks that have been freed and flushed, and that no sweep has yet seen. */
#pragma once

#include "heap/batch.h"
#include "pacing/policy.h"

/* Inside the gate. Returns the batch, emptied, if its blocks were copied; else keeps it. */
struct batch *quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes);

/* Inside the gate. Makes every listed block a candidate of the sweep that is beginning.
 * Returns the mapped bytes among them. */
size_t quarantine_lock_in(void);
void quarantine_end_sweep(void);

enum urgency quarantine_urgency(void);
/* Even if pacing is putting the sweep off. */
bool quarantine_is_past_trigger(void);
bool quarantine_wants_rebalance(void);
void quarantine_set_surroundings(struct policy_surroundings surroundings);
