/* Sorting in place, for code that may not allocate. */
#pragma once

#include "base/compiler.h"

typedef bool sort_precedes(const void *one, const void *other);

/* Like qsort, but `size` must be a multiple of 8 bytes. */
void sort_items(void *items, size_t count, size_t size, sort_precedes *precedes);
