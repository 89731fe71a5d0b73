#include "quarantine/buffer.h"

#include <string.h>

#include "quarantine/list.h"

/* Leaves the buffer with no batch but its spares. */
static bool hand_over(void) {
    /* The last blocking call is over, and its arguments may be among the blocks. */
    memset(this_thread.saved_registers.arguments, 0, sizeof this_thread.saved_registers.arguments);
    struct free_buffer buffer = this_thread.buffer;
    struct batch *batch = buffer.batch;
    this_thread.buffer = (struct free_buffer){.spares = buffer.spares};
    if (batch == NULL) return false;
    batch->count = buffer.next - batch->entries;
    struct listing listing = {.leaves_batch = true};
    if (batch->count > 0)
        listing =
            quarantine_add(batch, buffer.bytes - buffer.unmapped_bytes, buffer.unmapped_bytes);
    if (listing.leaves_batch) {
        batch->next = buffer.spares;
        this_thread.buffer.spares = batch;
    }
    return listing.changed_backlog;
}

bool buffer_flush(void) {
    bool changed_backlog = hand_over();
    struct batch *batch = this_thread.buffer.spares;
    if (batch == NULL && (batch = batch_new_group()) == NULL) return changed_backlog;
    this_thread.buffer = (struct free_buffer){batch->entries, batch->entries + BATCH_BLOCKS,
                                              heap_size(), .batch = batch, .spares = batch->next};
    return changed_backlog;
}

bool buffer_close(void) {
    bool changed_backlog = hand_over();
    batch_delete(this_thread.buffer.spares);
    this_thread.buffer.spares = NULL;
    return quarantine_publish_own() || changed_backlog;
}
