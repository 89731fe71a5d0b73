/* Each scenario prints one figure, which the test compares with a bound or a control. */
#pragma once

#include "preload/support.h"

#define GIB (KIB * MIB)

size_t number_argument(int index);
bool argument_is(int index, const char *word);
void print_figure(size_t figure);
/* Leaks this much in small blocks, all written. */
void load_heap(size_t bytes);
size_t resident_pages_of(const void *start, size_t size);
size_t kibibytes_in(const char *path, const char *label);
