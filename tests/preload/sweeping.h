/* Sweeps that follow one another without a break, so that whatever the program does meets one. */
#pragma once

#include "support.h"

enum { BLOCK_BYTES = 7000 };

/* Most of a sweep's time goes into reading a ballast here. Sweeps read upwards, so what lies
 * above it is read long after it was listed. */
#define BALLAST_ADDRESS (4096 * MIB)

char *map_at(uintptr_t address, size_t size);

void start_sweeps(void);
void stop_sweeps(void);

/* Leaves no copy in a register that outlives the call. */
void move_word(void *volatile *to, void *volatile *from);
