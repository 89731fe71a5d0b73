/* Lists the written pages of the heap during a stop, which the kernel's usual walk of the page
 * tables would make longer by several milliseconds for each gibibyte. */
#pragma once

#include "sweep/roots.h"

/* For an anonymous mapping in the heap, under the userfaultfd tracker. It may also visit empty
 * pages, and takes all that it visits unasked from the allowance. Returns false on any error. */
bool written_heap_visit(int pagemap, const struct mapping *mapping, size_t *allowance_bytes,
                        span_visitor *visit, void *context);
