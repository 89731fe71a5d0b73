/* The scan kernels beside a plain read loop. Prints lines of KERNEL MEMORY GB_PER_S. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "arch/scan.h"

/* Far beyond the caches, as a heap that is worth timing is. */
#define MEMORY_BYTES (512 * MIB)
#define WORDS (MEMORY_BYTES / sizeof(uintptr_t))
#define CHUNK_WORDS (SMALLEST_PAGE_BYTES / sizeof(uintptr_t))
#define HEAP_BASE ((uintptr_t)0x45a000000000)

enum { ROUNDS = 7 };

SCAN_WIDEST_VECTORS static size_t read_only(const uintptr_t *words, size_t count, uintptr_t base,
                                            size_t limit, size_t *offsets, scan_mask *masks) {
    (void)base, (void)limit;
    masks[0] = 0;
    typedef uintptr_t vector __attribute__((vector_size(32)));
    vector sum = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count / 4; i++) sum |= ((const vector *)words)[i];
    offsets[0] = sum[0] | sum[1] | sum[2] | sum[3];
    return 1;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double speed(scan_kernel *volatile kernel, const uintptr_t *words) {
    size_t offsets[CHUNK_WORDS + SCAN_OUTPUT_SLACK];
    scan_mask masks[CHUNK_WORDS / SCAN_STEP_WORDS];
    double began = now();
    for (size_t i = 0; i < WORDS; i += CHUNK_WORDS)
        kernel(words + i, CHUNK_WORDS, HEAP_BASE, GIB, offsets, masks);
    return MEMORY_BYTES / (now() - began) / 1e9;
}

/* The kernels take turns, so that all of them meet the same drift. */
static void compare(const char *memory, const uintptr_t *words) {
    struct scan_variant rows[1 + MOST_SCAN_VARIANTS] = {{"read", read_only}};
    double best[COUNT_OF(rows)] = {0};
    size_t count = 1 + scan_variants(rows + 1);
    for (size_t turn = 0; turn < ROUNDS * count; turn++) {
        double measured = speed(rows[turn % count].kernel, words);
        if (measured > best[turn % count]) best[turn % count] = measured;
    }
    for (size_t i = 0; i < count; i++) printf("%s %s %.2f\n", rows[i].name, memory, best[i]);
}

int main(void) {
    uintptr_t *words = aligned_alloc(PAGE_BYTES, MEMORY_BYTES);
    if (words == NULL) {
        perror("scan-speed");
        return 1;
    }
    for (size_t i = 0; i < WORDS; i++) words[i] = i;
    compare("pointer-free", words);
    for (size_t i = 0; i < WORDS; i++) words[i] = random() % 2 ? HEAP_BASE + random() % GIB : i;
    compare("pointer-dense", words);
    free(words);
    return 0;
}
