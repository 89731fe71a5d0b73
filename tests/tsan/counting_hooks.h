/* Takes the place of ThreadSanitizer's runtime, to count atomic read-modify-write operations and to
 * record which threads write each cache line. Only one thread may run at a time. */
#pragma once

#include "base/compiler.h"

enum operation { OPERATION_OTHER, OPERATION_REFILL, OPERATION_FLUSH, OPERATION_COUNT };

/* From now on this thread's writes are recorded. Its number is below 64. */
void counting_start(unsigned thread);
/* What this thread's atomics are charged to. */
void counting_charge_to(enum operation operation);

struct atomic_counts {
    size_t private, shared; /* On lines that one recorded thread has written, or several. */
};

struct atomic_counts counting_total(enum operation operation);
