/* The CPUs and the memory that this process may use. */
#pragma once

#include "base/compiler.h"

/* These are for the thread that holds the cycle's lock. The first acts at most once a second. */
void process_limits_review(void);
void process_limits_end_sweep(void);
/* How many threads should share this much work. While the program runs, it keeps a CPU. */
unsigned process_limits_workers(size_t bytes, bool program_waits);

/* For any thread: the bytes left under the cgroup's limit, or SIZE_MAX. Until a sweep has measured
 * that, `may_measure` lets this call do it. */
size_t process_limits_headroom(bool may_measure);
