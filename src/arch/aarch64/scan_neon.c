#include <arm_neon.h>

#include "arch/cpu.h"
#include "arch/scan.h"

enum { LANES = 2, VECTORS_PER_STEP = SCAN_STEP_WORDS / LANES };

/* Every byte of a comparison's lane is the same, so each round keeps every other part. */
FAST_PATH uint16x8_t narrow(const uint64x2_t inside[4]) {
    uint32x4_t low = vuzp1q_u32(vreinterpretq_u32_u64(inside[0]), vreinterpretq_u32_u64(inside[1]));
    uint32x4_t high =
        vuzp1q_u32(vreinterpretq_u32_u64(inside[2]), vreinterpretq_u32_u64(inside[3]));
    return vuzp1q_u16(vreinterpretq_u16_u32(low), vreinterpretq_u16_u32(high));
}

FAST_PATH unsigned mask_of(const uint64x2_t inside[VECTORS_PER_STEP]) {
    const uint16x8_t bits = {1, 2, 4, 8, 16, 32, 64, 128};
    return vaddvq_u16(vorrq_u16(vandq_u16(narrow(inside), bits),
                                vandq_u16(narrow(inside + 4), vshlq_n_u16(bits, 8))));
}

static size_t scan_neon(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                        size_t *offsets, scan_mask *masks) {
    const uint64x2_t untag = vdupq_n_u64(ADDRESS_MASK), bases = vdupq_n_u64(base);
    const uint64x2_t limits = vdupq_n_u64(limit);
    size_t *next = offsets;
    for (const uintptr_t *end = words + count; words < end; words += SCAN_STEP_WORDS) {
        uint64x2_t moved[VECTORS_PER_STEP], inside[VECTORS_PER_STEP];
#pragma GCC unroll 8
        for (size_t i = 0; i < VECTORS_PER_STEP; i++) {
            /* Each aligned 64-bit element of a vector load is read at once. */
            moved[i] = vsubq_u64(vandq_u64(vld1q_u64(words + i * LANES), untag), bases);
            /* Hides where the value came from, so that the compiler cannot load it again. */
            __asm__("" : "+w"(moved[i]));
            inside[i] = vcltq_u64(moved[i], limits);
        }
        unsigned mask = mask_of(inside);
        *masks++ = (scan_mask)mask;
        if (mask == 0) continue;
#pragma GCC unroll 8
        for (size_t i = 0; i < VECTORS_PER_STEP; i++, mask >>= LANES) {
            vst1q_lane_u64(next, moved[i], 0);
            next += mask & 1;
            vst1q_lane_u64(next, moved[i], 1);
            next += mask >> 1 & 1;
        }
    }
    return next - offsets;
}

size_t scan_variants(struct scan_variant variants[MOST_SCAN_VARIANTS]) {
    size_t count = 0;
    variants[count++] = (struct scan_variant){"portable", scan_portable};
    if (cpu_has_vector_scan()) variants[count++] = (struct scan_variant){"neon", scan_neon};
    return count;
}
