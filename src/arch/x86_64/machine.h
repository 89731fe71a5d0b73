/* The sizes and the address space of x86-64 Linux. */
#pragma once

#include "base/compiler.h"

#define MACHINE_NAME "x86-64"
#define MACHINE_ELF_ID EM_X86_64 /* From <elf.h>. */

#define SMALLEST_PAGE_BYTES (4 * KIB)
#define LARGEST_PAGE_BYTES (4 * KIB)
#ifndef PAGE_BYTES /* scripts/lint.sh makes it a variable. */
#define PAGE_BYTES (4 * KIB)
#endif
#define HUGE_PAGE_BYTES (2 * MIB)
#define CACHE_LINE_BYTES 64

/* The kernel gives out wider addresses only on request, and never the last page below the limit. */
#define ADDRESS_BITS 47
#define ADDRESS_SPACE_END (((uintptr_t)1 << ADDRESS_BITS) - PAGE_BYTES)

/* Programs keep tags above the address, and NaN-boxing uses every bit there. */
#define ADDRESS_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)

/* Where the heap may start: above the 46 bits in which JavaScript engines scatter their mappings,
 * and below executables. The fifth byte is not ASCII, so that text does not look like pointers. */
static inline uintptr_t machine_heap_base(uint64_t random) {
    uintptr_t sixth_byte = 0x42 + (random >> 56) % 0x0e, fifth_byte = 0x80 + (random >> 48) % 0x60;
    return sixth_byte << 40 | fifth_byte << 32 | align_down((uint32_t)random, HUGE_PAGE_BYTES);
}
