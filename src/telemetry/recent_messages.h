/* The end of the log, kept in memory so that `minesweeper status` can show it wherever the log
 * went. The layout is shared with commands of other releases, and so is fixed. */
#pragma once

#include "base/text.h"

enum { RECENT_MESSAGES_CAPACITY = 4096 };

/* A ring of lines. A writer claims its place first and fills it afterwards, with no lock. So each
 * cell holds its lap beside its character, which tells a reader whether it is filled yet. */
struct recent_messages {
    uint64_t claimed; /* Characters, since the process started. */
    struct recent_character {
        _Alignas(2) char character;
        uint8_t lap;
    } cells[RECENT_MESSAGES_CAPACITY];
};

extern HIDDEN struct recent_messages recent_messages;

/* The first lap is 1, since unused cells are zero. */
static inline uint8_t recent_messages_lap(uint64_t position) {
    return (uint8_t)(position / RECENT_MESSAGES_CAPACITY + 1);
}

/* The line ends in a newline. Safe on any thread, and in a signal handler. */
void recent_messages_add(struct slice line);
