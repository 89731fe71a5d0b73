/* The parts of `pins`. */
#pragma once

#include "inspect/pins.h"

/* Finds the target's pointers to freed blocks. The caller frees the list. */
struct pin_list pins_search(void);

/* For a running target: drops what only looked like a pin because the heap was changing. */
void pins_confirm(struct pin_list *list);

void pins_as_json(const struct pin_summary *summary);
