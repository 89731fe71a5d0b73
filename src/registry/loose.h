/* Epoll data that has lost its descriptor's record, and that the kernel may or may not still hold.
 * A bit for each granule, so adding never needs memory, and a pooled object takes only one. */
#pragma once

#include "registry/registry.h"

void loose_add(heap_offset target);
void loose_visit(registry_visitor *visit, void *context);
/* Forgets those that point to a granule of a candidate that is not marked. */
void loose_forget_unmarked(void);
