#include "arch/x86_64/scan_vector.h"

#define AVX2 __attribute__((target("avx2,popcnt")))

enum { LANES = 4, VECTORS_PER_STEP = SCAN_STEP_WORDS / LANES };

/* For each mask of lanes, the permutation of 32-bit halves that moves those lanes to the front. */
#define LANE(index) ((uint64_t)(2 * (index) + 1) << 32 | 2 * (index))
/* clang-format off */
static _Alignas(32) const uint64_t packings[1 << LANES][LANES] = {
    {0},                {LANE(0)},                   {LANE(1)},                   {LANE(0), LANE(1)},
    {LANE(2)},          {LANE(0), LANE(2)},          {LANE(1), LANE(2)},          {LANE(0), LANE(1), LANE(2)},
    {LANE(3)},          {LANE(0), LANE(3)},          {LANE(1), LANE(3)},          {LANE(0), LANE(1), LANE(3)},
    {LANE(2), LANE(3)}, {LANE(0), LANE(2), LANE(3)}, {LANE(1), LANE(2), LANE(3)}, {LANE(0), LANE(1), LANE(2), LANE(3)},
};
/* clang-format on */

AVX2 FAST_PATH size_t scan_avx2(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                                size_t *offsets, scan_mask *masks, bool non_temporal) {
    /* AVX2 compares only signed numbers, so both sides have their top bit flipped. */
    const uint64_t top_bit = UINT64_C(1) << 63;
    const __m256i flip = _mm256_set1_epi64x((long long)top_bit);
    const __m256i bias = _mm256_set1_epi64x((long long)(top_bit - base));
    const __m256i bound = _mm256_set1_epi64x((long long)(top_bit ^ limit));
    const __m256i untag = _mm256_set1_epi64x((long long)ADDRESS_MASK);
    size_t *next = offsets;
    for (const uintptr_t *end = words + count; words < end; words += SCAN_STEP_WORDS, masks++) {
        __m256i biased[VECTORS_PER_STEP], inside[VECTORS_PER_STEP];
        scan_prefetch_ahead(words, non_temporal);
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS_PER_STEP; i++) {
            __m256i tagged = _mm256_loadu_si256((const __m256i *)words + i);
            biased[i] = _mm256_add_epi64(_mm256_and_si256(tagged, untag), bias);
            /* Hides where the value came from, so that the compiler cannot load it again. */
            __asm__("" : "+x"(biased[i]));
            inside[i] = _mm256_cmpgt_epi64(bound, biased[i]);
        }
        __m256i any = _mm256_or_si256(_mm256_or_si256(inside[0], inside[1]),
                                      _mm256_or_si256(inside[2], inside[3]));
        *masks = 0;
        if (_mm256_testz_si256(any, any)) continue;
        unsigned mask = 0;
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS_PER_STEP; i++) {
            unsigned lanes = _mm256_movemask_pd(_mm256_castsi256_pd(inside[i]));
            __m256i packed =
                _mm256_permutevar8x32_epi32(_mm256_xor_si256(biased[i], flip),
                                            _mm256_load_si256((const __m256i *)packings[lanes]));
            _mm256_storeu_si256((__m256i *)next, packed);
            next += __builtin_popcount(lanes);
            mask |= lanes << (i * LANES);
        }
        *masks = (scan_mask)mask;
    }
    return next - offsets;
}

AVX2 size_t scan_avx2_on_amd(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                             size_t *offsets, scan_mask *masks) {
    return scan_avx2(words, count, base, limit, offsets, masks, true);
}

AVX2 size_t scan_avx2_on_others(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                                size_t *offsets, scan_mask *masks) {
    return scan_avx2(words, count, base, limit, offsets, masks, false);
}
