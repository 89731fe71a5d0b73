#include "inspect/poison_history.h"

#include "inspect/subject.h"
#include "space/slots.h"

enum { PIECE_BLOCKS = 64 };

static void consider(struct poisoned_target *target, struct poisoned_block past,
                     heap_offset offset) {
    struct block_extent block = {past.start + POISON_DISTANCE, past.bytes, past.span};
    if (past.bytes == 0 || !block_holds(block, offset)) return;
    *target = (struct poisoned_target){
        block, {past.allocated, past.freed}, .has_namesakes = target->block.bytes != 0};
}

struct poisoned_target poison_history_find(heap_offset offset) {
    const struct poison_history *history = store_start(STORE_POISON_HISTORY);
    struct poisoned_target target = {.block = {offset, .span = 1}};
    size_t count = subject_word(&history->count);
    for (size_t left = smaller(count, POISON_HISTORY_BLOCKS), taken; left > 0; left -= taken) {
        struct poisoned_block piece[PIECE_BLOCKS];
        size_t first = (count - left) % POISON_HISTORY_BLOCKS;
        taken = smaller(smaller(left, PIECE_BLOCKS), POISON_HISTORY_BLOCKS - first);
        if (!subject_read((uintptr_t)history + offsetof(struct poison_history, blocks) +
                              first * sizeof *piece,
                          piece, taken * sizeof *piece))
            break;
        for (size_t i = 0; i < taken; i++) consider(&target, piece[i], offset);
    }
    return target;
}
