#include "arch/scan.h"

size_t scan_portable(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                     size_t *offsets, scan_mask *masks) {
    size_t found = 0;
    for (const uintptr_t *end = words + count; words < end; words += SCAN_STEP_WORDS) {
        size_t mask = 0;
#pragma GCC unroll 16
        for (int i = 0; i < SCAN_STEP_WORDS; i++) {
            size_t offset = (__atomic_load_n(&words[i], __ATOMIC_RELAXED) & ADDRESS_MASK) - base;
            size_t inside = offset < limit;
            offsets[found] = offset;
            found += inside;
            mask += inside << i;
        }
        *masks++ = (scan_mask)mask;
    }
    return found;
}
