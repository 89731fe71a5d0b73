/* The sizes and the address space of x86-64 Linux. */
#pragma once

#include "base/compiler.h"

#define MACHINE_NAME "x86-64"
#define MACHINE_ELF_ID EM_X86_64 /* From <elf.h>. */

#define SMALLEST_PAGE_BYTES (4 * KIB)
#define LARGEST_PAGE_BYTES (4 * KIB)
#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define SMALLEST_HUGETLB_BYTES HUGE_PAGE_BYTES
#define CACHE_LINE_BYTES 64

/* The kernel gives out wider addresses only on request, and never the last page below the limit. */
#define ADDRESS_BITS 47
#define ADDRESS_SPACE_END (((uintptr_t)1 << ADDRESS_BITS) - PAGE_BYTES)

static inline uintptr_t machine_usual_address_end(void) {
    return ADDRESS_SPACE_END;
}

/* Programs keep tags above the address, and NaN-boxing uses every bit there. */
#define ADDRESS_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)

/* What the processor and the kernel make of a pointer: here, every bit counts. */
FAST_PATH uintptr_t machine_untagged(uintptr_t address) {
    return address;
}
