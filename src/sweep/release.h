/* The end of a sweep. Call with the update lock held, and inside the gate. That lock keeps the gate
 * open for the helpers. */
#pragma once

/* Releases the unmarked candidates, in address order. Only after a complete marking. */
void release_unmarked(unsigned workers);

/* Gives back the physical pages that hold nothing but candidates. */
void release_withheld_pages(void);
