/* Where the heap starts, in an address space of any size. Its slots lie below, and the mirror of
 * poisoned pointers above. All keep clear of executables, which the kernel puts at the bottom or at
 * two thirds, and of its other mappings, which grow down from the top. */
#pragma once

#include "space/layout.h"

/* Of 47 bits or more. In a smaller one, ordinary integers often equal a heap address. */
static inline bool placement_is_roomy(uintptr_t address_end) {
    return address_end > ADDRESS_MASK / 2 + 1;
}

static inline uintptr_t placement_choose_base(uintptr_t address_end, uint64_t random) {
    uintptr_t base;
    if (placement_is_roomy(address_end)) {
        /* Above the 46 bits in which JavaScript engines scatter their mappings. The fifth byte is
         * not ASCII, so that text does not look like pointers. */
        uintptr_t sixth_byte = 0x42 + (random >> 56) % 0x0e;
        uintptr_t fifth_byte = 0x80 + (random >> 48) % 0x60;
        base = sixth_byte << 40 | fifth_byte << 32 | (uint32_t)random;
    } else {
        /* With 39 or 42 bits this too gives a fifth byte that is no letter or digit. With 39, the
         * slots stay above the 36 GiB that Java asks for, and the mirror below Go's heap. */
        uintptr_t step = address_end / 0x400;
        base = 0x90 * step + random % (0x50 * step);
    }
    /* jemalloc takes megabytes of addresses to index each aligned gibibyte that it uses. From the
     * lower half of one, a small heap never reaches the next, which could cost it a tight limit's
     * room. */
    return align_down(base, RECORD_BLOCK_BYTES) & ~(uintptr_t)(GIB / 2);
}
