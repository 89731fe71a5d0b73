/* One random call of the malloc family, with every check that a caller can make of it. */
#pragma once

#include "preload/support.h"

#define LARGEST_REQUEST (512 * KIB)

/* Returns false if the call was refused, which it may be only with ENOMEM and no other effect. */
bool take_step(uint64_t *random, size_t slots);
void free_all_slots(size_t slots);
