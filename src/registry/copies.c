#include "registry/copies.h"

#include "registry/epoll.h"
#include "registry/table.h"

enum { MANY_NUMBERS = 1024 };

/* The spawns in flight are below this, and one more than those that have ended is above. */
#define ENDED_SPAWN (UINT64_C(1) << 32)

static _Atomic spawn_count spawns = ENDED_SPAWN;
static atomic_bool stopped;
/* For each number, the count at which it was unused, or zero. */
static struct table unused_at = {.store = STORE_COPIES};

void copies_begin_spawn(void) {
    spawns++;
}

void copies_end_spawn(void) {
    spawns += ENDED_SPAWN - 1;
}

void copies_stop_tracking(void) {
    if (!stopped) stopped = true;
}

spawn_count copies_spawn_count(void) {
    return spawns;
}

void copies_note_opened(int descriptor, spawn_count before) {
    /* A process with few descriptors and no poller never has the table. */
    if (descriptor < 0 || (descriptor < MANY_NUMBERS && !epoll_is_in_use())) return;
    epoll_note_reused(descriptor);
    _Atomic uint64_t *word = table_reach(&unused_at, descriptor);
    if (word != NULL) *word = before;
}

void copies_note_copied(int descriptor) {
    _Atomic uint64_t *word = table_find(&unused_at, (unsigned)descriptor);
    if (word != NULL) *word = 0;
}

spawn_count copies_note_closing(int descriptor) {
    _Atomic uint64_t *word = table_find(&unused_at, (unsigned)descriptor);
    return word != NULL ? atomic_exchange(word, spawns) : 0;
}

bool copies_was_alone(spawn_count since) {
    return !stopped && since == spawns && since % ENDED_SPAWN == 0;
}

size_t copies_many_numbers(void) {
    size_t used = unused_at.used;
    return used > MANY_NUMBERS ? used : 0;
}

void copies_reset_in_child(void) {
    lock_reset(&unused_at.growth_lock);
}
