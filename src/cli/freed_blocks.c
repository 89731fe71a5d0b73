#include "cli/freed_blocks.h"

#include <stdlib.h>

#include "cli/command.h"

static void add_block(struct block_extent block, void *context) {
    struct freed_blocks *freed = context;
    APPEND(freed->blocks, freed->count, block);
}

bool freed_blocks_list(struct freed_blocks *freed) {
    size_t frames = heap_size() / FRAME_BYTES;
    *freed = (struct freed_blocks){.before_frame = zeroed_array(frames + 1, sizeof(size_t))};
    bool complete = blocks_visit_freed(add_block, freed);
    for (size_t frame = 0, next = 0; frame <= frames; frame++) {
        while (next < freed->count && freed->blocks[next].start < frame * FRAME_BYTES) next++;
        freed->before_frame[frame] = next;
    }
    return complete;
}

void freed_blocks_forget(struct freed_blocks *freed) {
    free(freed->blocks);
    free(freed->before_frame);
}

/* The last block of an earlier frame may reach into the offset's. */
const struct block_extent *freed_block_at(const struct freed_blocks *freed, heap_offset offset) {
    size_t first = larger(freed->before_frame[offset / FRAME_BYTES], 1) - 1;
    size_t end = freed->before_frame[offset / FRAME_BYTES + 1];
    if (end == 0) return NULL;
    const struct block_extent *block = blocks_search(freed->blocks + first, end - first, offset);
    return block_holds(*block, offset) ? block : NULL;
}
