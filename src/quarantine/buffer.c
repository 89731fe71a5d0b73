#include "quarantine/buffer.h"

#include "quarantine/list.h"

THREAD_LOCAL struct free_buffer free_buffer;

/* Returns an empty batch if one is left over. */
static struct batch *hand_over(void) {
    struct free_buffer buffer = free_buffer;
    free_buffer = (struct free_buffer){0};
    if (buffer.batch == NULL) return NULL;
    buffer.batch->count = buffer.next - buffer.batch->blocks;
    if (buffer.batch->count == 0) return buffer.batch;
    return quarantine_add(buffer.batch, buffer.mapped_bytes, buffer.unmapped_bytes);
}

void buffer_flush(void) {
    struct batch *batch = hand_over();
    if (batch == NULL) batch = batch_new();
    if (batch != NULL)
        free_buffer =
            (struct free_buffer){batch->blocks, batch->blocks + BATCH_BLOCKS, .batch = batch};
}

void buffer_close(void) {
    struct batch *batch = hand_over();
    if (batch != NULL) batch_delete(batch);
}
