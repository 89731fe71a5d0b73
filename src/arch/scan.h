/* The scan kernels: they pick out the words that point into a range.
 *
 * The program writes while we read, so a kernel loads each word exactly once. A second load could
 * see another value, and pass on an offset that was never checked. */
#pragma once

#include "arch/machine.h"

enum {
    SCAN_WORD_MULTIPLE = 16,
    SCAN_OUTPUT_SLACK = 4, /* A kernel may write this many entries past its last result. */
};

/* Stores `word - base`, in order, for each word where that is below `limit`. Returns how many. */
typedef size_t scan_kernel(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                           size_t *offsets);

scan_kernel scan_portable, scan_avx2;
