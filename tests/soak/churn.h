/* Mixed allocation on a table that all threads share, with every block's contents checked. */
#pragma once

#include <stdint.h>

enum { OPERATIONS_PER_ROUND = 256, DANGLING_POINTERS = 16 };

struct churner {
    uint64_t random;
    /* Freed blocks that are still pointed to, and so must not be issued again. */
    volatile uintptr_t dangling[DANGLING_POINTERS];
};

_Noreturn void fail(const char *problem);

void churn_fill_table(struct churner *churner);
void churn_round(struct churner *churner);
void churn_empty_table(void);
