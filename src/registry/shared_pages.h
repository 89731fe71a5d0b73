/* Which pages of long shared mappings this process has used, for when mincore cannot say.
 *
 * Reading a hole in shared memory allocates it. A filter may forbid mincore, and it calls every
 * page resident in a file that we may not write. Then the page tables show what this process has
 * touched, until fork or madvise empties them: so those note the pages first.
 *
 * Nothing here takes a lock that a signal handler could need, or changes errno. */
#pragma once

#include "proc/residency.h"

/* A mapping this short is read whole instead. */
#define LONGEST_FILLED_MAPPING MIB

/* Before a call that makes a shared mapping. The descriptor is negative if there is no file. */
void shared_pages_before_mapping(size_t length, int descriptor);
void shared_pages_before_remapping(struct span pages, size_t new_length);
/* Whether such a call has ever been made. */
bool shared_pages_any(void);
/* The pages have been mapped anew, or have become a hole. */
void shared_pages_forget(struct span pages);

/* Before the page tables lose entries: in a range, or all of them in the child of a fork. */
void shared_pages_before_dropping(struct span pages);
void shared_pages_before_fork(void);
void shared_pages_after_fork(void);
void shared_pages_reset_in_child(void);

/* Before a change of user or a new filter, while mincore can still say what was not noted. */
void shared_pages_before_losing_rights(void);

/* Whether the mapping is shared, and mincore is forbidden or does not tell the truth about it. */
bool shared_pages_stand_in(const struct residency *residency, const struct mapping *mapping);
/* Visits the pages that this process has used. Returns false, having visited none, if the mapping
 * must be read whole. */
bool shared_pages_visit(const struct residency *residency, const struct mapping *mapping,
                        span_visitor *visit, void *context);
