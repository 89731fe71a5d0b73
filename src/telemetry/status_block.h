/* How `minesweeper status` finds the counters: it searches a process's data for this block. That
 * needs no symbols, so it works when the library's file has been replaced or is out of reach.
 *
 * The command and the library may be of different releases. Fields are only ever added, at the end;
 * any other change needs a new STATUS_BLOCK_LAYOUT. */
#pragma once

#include <string.h>

#include "base/compiler.h"
#include "minesweeper.h"

#define STATUS_BLOCK_MAGIC "MineSweeper\x7fhere"

enum { STATUS_BLOCK_LAYOUT = 1, STATUS_BLOCK_ALIGNMENT = 64 };

/* The library has a page or two of initialised data, so a search skips longer mappings. */
enum { MOST_DATA_PAGES = 16 };

/* Why the counters may say that protection is off. */
enum status_block_reason {
    STATUS_BLOCK_STARTING,
    STATUS_BLOCK_DISABLED,
    STATUS_BLOCK_OTHER_MALLOC
};

struct status_block {
    _Alignas(STATUS_BLOCK_ALIGNMENT) char magic[sizeof STATUS_BLOCK_MAGIC - 1];
    const struct status_block *self; /* Tells the live block from a copy of the file. */
    uint64_t layout;
    const struct minesweeper_counters *counters;
    uint64_t counters_size;
    uint64_t reason;
    char version[24];
    /* The first release had zeros from here to byte 128, so each of these may be NULL. */
    const struct heap_description *description; /* inspect/description.h */
    const char *options;                        /* config/options_in_force.h */
    const char *library_name;                   /* The path by which the loader found us. */
    const struct recent_messages *messages;     /* telemetry/recent_messages.h */
};

_Static_assert(sizeof(struct status_block) == 128,
               "what lies beyond is other data in old releases");

/* Whether `copy`, which was read from that address, is the block of a library that was loaded. */
static inline bool status_block_is_at(const struct status_block *copy, uintptr_t address) {
    return memcmp(copy->magic, STATUS_BLOCK_MAGIC, sizeof copy->magic) == 0 &&
           (uintptr_t)copy->self == address;
}

extern HIDDEN struct status_block status_block;
