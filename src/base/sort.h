#pragma once

#include "base/compiler.h"

typedef bool sort_precedes(const void *one, const void *other);

/* Unlike qsort it never allocates. Items are made of whole words. */
void sort_items(void *items, size_t count, size_t size, sort_precedes *precedes);
