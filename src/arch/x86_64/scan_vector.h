/* What the vector kernels share. Each comes in two forms, since on a Xeon the non-temporal hint
 * slows both the scan and the program. */
#pragma once

#include <immintrin.h>

#include "arch/scan.h"

scan_kernel scan_avx2_on_amd, scan_avx2_on_others, scan_avx512_on_amd, scan_avx512_on_others;

/* The hardware stops prefetching at each page. The hint is to spare the program's caches. */
FAST_PATH void scan_prefetch_ahead(const uintptr_t *step, bool non_temporal) {
    enum { AHEAD_BYTES = 2048 };
    const char *start = (const char *)step + AHEAD_BYTES;
    for (const char *line = start; line < start + SCAN_STEP_WORDS * sizeof *step;
         line += CACHE_LINE_BYTES)
        non_temporal ? _mm_prefetch(line, _MM_HINT_NTA) : _mm_prefetch(line, _MM_HINT_T2);
}
