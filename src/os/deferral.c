#include "os/deferral.h"

#include "os/shard.h"
#include "os/thread.h"

static atomic_bool has_handlers;

void deferral_note_handler(void) {
    has_handlers = true;
}

bool deferral_is_needed(void) {
    return has_handlers && shard_thread_count() <= 1;
}

uint64_t deferral_begin(void) {
    return deferral_is_needed() ? thread_block_signals_but_faults() : NOT_DEFERRED;
}

void deferral_end(uint64_t mask) {
    if (mask != NOT_DEFERRED) thread_restore_signals(mask);
}
