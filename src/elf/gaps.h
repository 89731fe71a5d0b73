/* A library that is linked for longer pages than the kernel's has gaps between its segments, as
 * nearly all do on AArch64. The loader leaves each as an inaccessible part of the file. */
#pragma once

#include "base/compiler.h"

/* Where the ELF header is of the library that spans the address, or zero. It takes no lock, so the
 * library may be gone by the time that this returns. Always zero on glibc 2.34. */
uintptr_t gaps_find_header(uintptr_t address);

/* Given a copy of the page with the header: whether the page at that distance from it is a gap. */
bool gaps_include(const void *first_page, size_t distance);
