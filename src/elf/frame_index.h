/* Finds a function's entry in its module's unwind tables. */
#pragma once

#include "base/compiler.h"

struct frame_entry {
    const uint8_t *start; /* NULL if there is none. */
    uintptr_t function;
};

/* The last function that starts at or before the address. It may end before that, too. */
struct frame_entry frame_index_search(uintptr_t address);
/* Whether that search takes the loader's lock. Only a build on glibc 2.34 ever does. */
bool frame_index_needs_lock(uintptr_t address);
