/* The scan kernels: they pick out the words that point into a range, and say where each was.
 *
 * The program writes while we read, so a kernel loads each word exactly once. A second load could
 * see another value, and pass on an offset that was never checked. */
#pragma once

#include "arch/machine.h"

enum {
    SCAN_STEP_WORDS = 16,  /* A kernel reads whole steps. */
    SCAN_OUTPUT_SLACK = 8, /* A kernel may write this many offsets past its last result. */
};

/* Bit N is set if word N of a step points into the range. */
typedef uint16_t scan_mask;

/* Stores `(word & ADDRESS_MASK) - base`, in order, for each of `count` words where that is below
 * `limit`, and returns how many it stored. Also stores a mask for each step, so the Nth offset came
 * from the word of the Nth set bit. */
typedef size_t scan_kernel(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                           size_t *offsets, scan_mask *masks);

scan_kernel scan_portable;

/* On a plain loop that is to be compared with the kernels: gives it vectors as wide as theirs. */
#ifdef __x86_64__
#define SCAN_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define SCAN_WIDEST_VECTORS
#endif

struct scan_variant {
    const char *name;
    scan_kernel *kernel;
};

/* The kernels that this processor can run, from the portable one to the fastest. Returns how many.
 */
enum { MOST_SCAN_VARIANTS = 3 };
size_t scan_variants(struct scan_variant variants[MOST_SCAN_VARIANTS]);

static inline struct scan_variant scan_fastest(void) {
    struct scan_variant variants[MOST_SCAN_VARIANTS];
    return variants[scan_variants(variants) - 1];
}
