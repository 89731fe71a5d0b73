/* Sends a page to swap, and tells where a page is. */
#pragma once

#include "preload/support.h"

/* True if the page is in neither RAM nor the swap cache. */
bool is_out_of_core(const void *page);
/* Returns whether the page left. It may not, or may be back already, if another thread reads it. */
bool page_out(void *page);
/* Reads /proc/self/pagemap. */
bool is_in_page_tables(const void *page);
