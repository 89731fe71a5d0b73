/* How `minesweeper status` finds the counters: it searches a process's data for this block. That
 * needs no symbols, so it works when the library's file has been replaced or is out of reach.
 *
 * The command and the library may be of different releases. Fields are only ever added, at the end;
 * any other change needs a new BEACON_LAYOUT. */
#pragma once

#include "base/compiler.h"
#include "minesweeper.h"

#define BEACON_MAGIC "MineSweeper\x7fhere"

enum { BEACON_LAYOUT = 1, BEACON_ALIGNMENT = 64 };

/* Why the counters may say that protection is off. */
enum beacon_reason { BEACON_STARTING, BEACON_DISABLED, BEACON_OTHER_MALLOC };

struct beacon {
    _Alignas(BEACON_ALIGNMENT) char magic[sizeof BEACON_MAGIC - 1];
    const struct beacon *self; /* Tells the live block from a copy of the file. */
    uint64_t layout;
    const struct minesweeper_counters *counters;
    uint64_t counters_size;
    uint64_t reason;
    char version[24];
};

extern HIDDEN struct beacon beacon;
