#include "telemetry/recent_messages.h"

struct recent_messages recent_messages;

void recent_messages_add(struct slice line) {
    uint64_t position = __atomic_fetch_add(&recent_messages.claimed, line.length, __ATOMIC_RELAXED);
    for (size_t i = 0; i < line.length; i++, position++) {
        struct recent_character cell = {line.start[i], recent_messages_lap(position)};
        __atomic_store(&recent_messages.cells[position % RECENT_MESSAGES_CAPACITY], &cell,
                       __ATOMIC_RELAXED);
    }
}
