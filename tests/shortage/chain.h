/* Blocks of one size, linked through their first words: holding any number of them takes no other
 * memory. The links are hidden, so that they pin nothing. */
#pragma once

#include "preload/support.h"

struct chain {
    size_t size;
    bool filled; /* Or else only the link is written. */
    size_t count, usable_bytes;
    hidden newest;
};

/* Adds blocks until they hold this many usable bytes, or malloc says ENOMEM. */
void chain_grow(struct chain *chain, size_t usable_bytes);
void chain_free_newest(struct chain *chain, size_t count);
/* Keeps one block in every `period`, and frees the rest. */
void chain_thin(struct chain *chain, size_t period);
/* Checks that every block is there, and still holds what was written to it. */
void chain_check(const struct chain *chain);
