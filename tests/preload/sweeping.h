/* Sweeps that follow one another without a break, so that whatever the program does meets one. */
#pragma once

#include "support.h"

enum { BLOCK_BYTES = 7000 };

void start_sweeps(void);
void stop_sweeps(void);

/* Leaves no copy in a register that outlives the call. */
void move_word(void *volatile *to, void *volatile *from);
