/* The sizes that differ between architectures. Elsewhere PAGE_BYTES is used as if it were read at
 * run time: arrays and alignments take SMALLEST_PAGE_BYTES or LARGEST_PAGE_BYTES. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/machine.h"
#endif
