/* Pages that hold data although mincore and our page tables call them absent.
 * Both functions return false if the mappings could not be listed. */
#pragma once

#include "sweep/collection.h"

/* Adds all the pages of the mappings for which residency_misses_swap. */
bool hidden_collect_swappable(struct collection *collection);

/* Adds the shared hugetlb mappings. A fork child has no page tables for them, and mincore asks only
 * the page tables. */
bool hidden_collect_huge(struct collection *collection);
