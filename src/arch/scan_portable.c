#include "arch/scan.h"

size_t scan_portable(const uintptr_t *words, size_t count, uintptr_t base, size_t limit,
                     size_t *offsets) {
    size_t found = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t offset = __atomic_load_n(&words[i], __ATOMIC_RELAXED) - base;
        offsets[found] = offset;
        found += offset < limit;
    }
    return found;
}
