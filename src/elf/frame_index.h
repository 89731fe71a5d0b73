/* Finds a function's entry in its module's unwind tables. It takes no lock, except on glibc 2.34.
 */
#pragma once

#include "base/compiler.h"

struct frame_entry {
    const uint8_t *start; /* NULL if there is none. */
    uintptr_t function;
};

/* The last function that starts at or before the address. It may end before that, too. */
struct frame_entry frame_index_search(uintptr_t address);
