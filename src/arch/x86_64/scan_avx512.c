#include "arch/x86_64/scan_vector.h"

#define AVX512 __attribute__((target("avx512f,popcnt")))

enum { LANES = 8, VECTORS_PER_STEP = SCAN_STEP_WORDS / LANES };

_Static_assert((int)LANES <= (int)SCAN_OUTPUT_SLACK, "whole vectors are stored");

AVX512 FAST_PATH size_t scan_avx512(const uintptr_t *words, size_t count, uintptr_t base,
                                    size_t limit, size_t *offsets, scan_mask *masks,
                                    bool non_temporal) {
    const __m512i start = _mm512_set1_epi64((long long)base);
    const __m512i bound = _mm512_set1_epi64((long long)limit);
    const __m512i untag = _mm512_set1_epi64((long long)ADDRESS_MASK);
    size_t *next = offsets;
    for (const uintptr_t *end = words + count; words < end; words += SCAN_STEP_WORDS, masks++) {
        __m512i offset[VECTORS_PER_STEP];
        __mmask8 inside[VECTORS_PER_STEP];
        scan_prefetch_ahead(words, non_temporal);
#pragma GCC unroll 2
        for (size_t i = 0; i < VECTORS_PER_STEP; i++) {
            __m512i tagged = _mm512_loadu_si512(words + i * LANES);
            offset[i] = _mm512_sub_epi64(_mm512_and_si512(tagged, untag), start);
            /* Hides where the value came from, so that the compiler cannot load it again. */
            __asm__("" : "+v"(offset[i]));
            inside[i] = _mm512_cmplt_epu64_mask(offset[i], bound);
        }
        scan_mask mask = _mm512_kunpackb(inside[1], inside[0]);
        *masks = mask;
        if (mask == 0) continue;
            /* Compressing straight to memory is many times slower on Zen 4. */
#pragma GCC unroll 2
        for (size_t i = 0; i < VECTORS_PER_STEP; i++) {
            _mm512_storeu_si512(next, _mm512_maskz_compress_epi64(inside[i], offset[i]));
            next += __builtin_popcount(inside[i]);
        }
    }
    return next - offsets;
}

AVX512 size_t scan_avx512_on_amd(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                                 size_t *offsets, scan_mask *masks) {
    return scan_avx512(words, count, base, limit, offsets, masks, true);
}

AVX512 size_t scan_avx512_on_others(const uintptr_t *words, size_t count, uintptr_t base,
                                    size_t limit, size_t *offsets, scan_mask *masks) {
    return scan_avx512(words, count, base, limit, offsets, masks, false);
}
