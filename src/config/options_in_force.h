/* The options as text, for `minesweeper status`, which may not know those of another release.
 *
 * Each entry is a mark, then name=value as a user could write it, then a zero byte. An empty entry
 * ends the list. */
#pragma once

#include "config/options.h"

enum option_mark { OPTION_IS_DEFAULT = ' ', OPTION_IS_CHANGED = '*' };

/* Fills in the target's `in_force`. */
void options_write_in_force(struct options *target);
