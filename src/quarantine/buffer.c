#include "quarantine/buffer.h"

#include "os/thread_state.h"
#include "quarantine/list.h"

/* Returns an empty batch if one is left over. */
static struct batch *hand_over(void) {
    struct free_buffer buffer = this_thread.buffer;
    this_thread.buffer = (struct free_buffer){0};
    if (buffer.batch == NULL) return NULL;
    buffer.batch->count = buffer.next - buffer.batch->entries;
    buffer.batch->window = buffer.window;
    if (buffer.batch->count == 0) return buffer.batch;
    return quarantine_add(buffer.batch, buffer.mapped_bytes, buffer.unmapped_bytes);
}

void buffer_flush(heap_offset block) {
    struct batch *batch = hand_over();
    if (batch == NULL) batch = batch_new();
    if (batch != NULL)
        this_thread.buffer = (struct free_buffer){batch->entries, batch->entries + BATCH_BLOCKS,
                                                  window_of(block), .batch = batch};
}

void buffer_close(void) {
    struct batch *batch = hand_over();
    if (batch != NULL) batch_delete(batch);
}
