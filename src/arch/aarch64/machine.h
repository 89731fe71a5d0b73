/* The sizes and the address space of AArch64 Linux. One binary meets kernels with pages of 4, 16 or
 * 64 KiB, and with addresses of 39 to 52 bits. */
#pragma once

#include "base/compiler.h"

#define MACHINE_NAME "AArch64"
#define MACHINE_ELF_ID EM_AARCH64 /* From <elf.h>. */

/* Wrappers can run before any constructor, so the size is measured at its first use. */
extern HIDDEN unsigned machine_known_page_shift;
__attribute__((cold)) unsigned machine_measure_page_shift(void);

FAST_PATH unsigned machine_page_shift(void) {
    unsigned shift = __atomic_load_n(&machine_known_page_shift, __ATOMIC_RELAXED);
    return likely(shift != 0) ? shift : machine_measure_page_shift();
}

#define SMALLEST_PAGE_BYTES (4 * KIB)
#define LARGEST_PAGE_BYTES (64 * KIB)
#define PAGE_BYTES ((size_t)1 << machine_page_shift())
/* What one page table covers: 2, 32 or 512 MiB. */
#define HUGE_PAGE_BYTES ((size_t)1 << (2 * machine_page_shift() - 3))
/* hugetlb also has sizes that are runs of ordinary pages. */
#define SMALLEST_HUGETLB_BYTES (PAGE_BYTES == 4 * KIB ? 64 * KIB : 2 * MIB)
#define CACHE_LINE_BYTES 64

/* No kernel's address space ends above this. Each ends at a power of two. */
#define ADDRESS_SPACE_END ((uintptr_t)1 << 52)

/* The end of the addresses that this kernel gives out unasked. It may have more, on request. */
uintptr_t machine_usual_address_end(void);

/* The heap always lies within these bits, as on x86-64, so a program may keep any tag above them. A
 * narrower mask for a small address space would take far more random data for pointers. */
#define ADDRESS_BITS 47
#define ADDRESS_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)

/* The processor ignores the top byte of an address, and so do munmap, mprotect and their kin. */
FAST_PATH uintptr_t machine_untagged(uintptr_t address) {
    return address & (UINTPTR_MAX >> 8);
}
