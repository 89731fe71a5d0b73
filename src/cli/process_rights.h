/* What a process's user and root folder deny to its sweeps. The library cannot find this out for
 * itself at each change: the program could notice the descriptor, or be killed for the call. */
#pragma once

#include <stdint.h>

/* Flags of enum minesweeper_fallback, given the folder of one of its threads in /proc. */
uint64_t process_lost_rights(const char *folder);
