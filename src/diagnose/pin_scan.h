/* Scans the roots as a sweep does, but lists the pointers to candidates instead of marking.
 * The results are in a store of ours, and last until the next scan. One caller at a time. */
#pragma once

#include "inspect/pins.h"

/* Finds the pointers to the candidates. Call with the cycle's lock held. */
struct pin_list pin_scan(void);
/* Gives back the memory of the results. */
void pin_scan_discard(void);
