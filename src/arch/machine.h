/* The sizes that differ between architectures. PAGE_BYTES may be read at run time, so
 * arrays and alignments take SMALLEST_PAGE_BYTES or LARGEST_PAGE_BYTES. */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/machine.h"
#elif defined __aarch64__
#include "arch/aarch64/machine.h"
#endif
