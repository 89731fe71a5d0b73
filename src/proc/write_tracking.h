/* The kernel's two ways of telling which pages have been written. `pagemap` is an open descriptor
 * of ours. Each prove function needs a private page to try a real write on, because kernels accept
 * requests that they do not carry out. */
#pragma once

#include "proc/residency.h"

/* userfaultfd's asynchronous write protection (Linux 6.7). Closing the descriptor ends it. */
int write_protection_open(void);
bool write_protection_prove(int protector, int pagemap, uintptr_t page);

/* Visits the pages of a private mapping that were written since they were last protected, or that
 * have never been. With `protect`, each is protected in the same step as it is found.
 * Returns 0, -EBUSY if the program's own userfaultfd has the range, or another negated error. */
int write_protection_visit(int protector, int pagemap, const struct mapping *mapping, bool protect,
                           span_visitor *visit, void *context);

/* Without `protect`, these two together visit the same pages several times as fast, but also pages
 * that hold nothing. */
bool write_protection_visit_untracked(int pagemap, const struct mapping *mapping,
                                      span_visitor *visit, void *context);
bool write_protection_visit_unprotected(int pagemap, struct span span, span_visitor *visit,
                                        void *context);

/* Soft-dirty bits. They can be cleared only all at once, and not in one step with reading them. */
bool soft_dirty_clear_and_prove(int pagemap, uintptr_t page);
/* For a page that we wrote to: false once anyone else has cleared the bits. */
bool soft_dirty_is_set(int pagemap, uintptr_t page);
bool soft_dirty_visit(int pagemap, const struct mapping *mapping, span_visitor *visit,
                      void *context);
