/* How many bytes of small blocks threads have taken, and where they came from: for the public
 * counters and for pacing. With several threads a shard counts its blocks in advance, a step at a
 * time, so the totals are seldom written and never too low. */
#pragma once

#include "base/compiler.h"

/* Blocks have gone to this thread, or come back from its cache unused. */
void usage_take(size_t bytes);
void usage_put_back(size_t bytes);
/* Makes the totals exact, until a thread next takes blocks. */
void usage_settle(void);

/* The backend has supplied memory: for small blocks, or for a large one that will keep its pages
 * when it is freed. */
void usage_note_small_demand(size_t bytes);
void usage_note_large_demand(size_t bytes);
/* A sweep has made blocks ready. */
void usage_note_release(size_t bytes);

/* Since the last review of the slabs. */
struct usage {
    size_t ready_bytes; /* Kept by the review or released since, and not yet taken. */
    size_t taken_bytes;
    size_t demand_bytes;
};

struct usage usage_now(void);
void usage_restart(size_t kept_bytes);
