/* Serves what jemalloc and libc allocate while we are starting them. Never reused. */
#pragma once

#include "base/compiler.h"

#define BOOTSTRAP_AREA_BYTES (256 * KIB)

/* Zeroed. NULL when the little that there is has run out. */
void *bootstrap_allocate(size_t request, size_t alignment);
/* Zero if the block is not from here. */
size_t bootstrap_usable_size(const void *block);
