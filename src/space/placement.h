/* Where the heap starts, in an address space of any size. Its slots lie below, and the mirror of
 * poisoned pointers above. The heap has holes, so all of that keeps clear of where the kernel maps
 * unasked: executables at the bottom or at two thirds, and the rest downwards from the top. Under
 * `ulimit -s unlimited` the rest goes upwards, from a quarter or a third. */
#pragma once

#include "space/layout.h"

/* Of 47 bits or more. In a smaller one, ordinary integers often equal a heap address. */
static inline bool placement_is_roomy(uintptr_t address_end) {
    return address_end > ADDRESS_MASK / 2 + 1;
}

/* `library` is any address in one, and shows which way the kernel goes. */
static inline uintptr_t placement_choose_base(uintptr_t address_end, uintptr_t library,
                                              uint64_t random) {
    bool kernel_goes_up = library < address_end / 2;
    uintptr_t base;
    if (placement_is_roomy(address_end)) {
        /* Where it can be, above the 46 bits in which JavaScript engines scatter their mappings.
         * The fifth byte is not ASCII, so that text does not look like pointers. */
        bool is_in_kernels_way = kernel_goes_up && address_end / 4 > ADDRESS_MASK / 2;
        uintptr_t sixth_byte = (is_in_kernels_way ? 0x12 : 0x42) + (random >> 56) % 0x0e;
        uintptr_t fifth_byte = 0x80 + (random >> 48) % 0x60;
        base = sixth_byte << 40 | fifth_byte << 32 | (uint32_t)random;
    } else {
        /* With 39 bits, the slots normally stay above the 36 GiB that Java asks for. */
        uintptr_t step = (kernel_goes_up ? address_end / 2 : address_end) / 0x400;
        base = 0x90 * step + random % (0x50 * step);
    }
    /* jemalloc takes megabytes of addresses to index each aligned gibibyte that it uses. From the
     * lower half of one, a small heap never reaches the next, which could cost it a tight limit's
     * room. */
    return align_down(base, RECORD_BLOCK_BYTES) & ~(uintptr_t)(GIB / 2);
}
