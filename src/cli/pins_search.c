#include "cli/pins.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/target/target.h"

/* About a gibibyte of them. */
enum { MOST_PINS = 1 << 24 };

/* The freed blocks at one moment, in address order. */
struct freed_blocks {
    struct block_extent *blocks;
    size_t count;
    size_t *before_frame; /* For each frame and the end: how many blocks start before it. */
};

static void add_block(struct block_extent block, void *context) {
    struct freed_blocks *freed = context;
    APPEND(freed->blocks, freed->count, block);
}

static bool list_freed(struct freed_blocks *freed) {
    size_t frames = heap_size() / FRAME_BYTES;
    *freed = (struct freed_blocks){.before_frame = zeroed_array(frames + 1, sizeof(size_t))};
    bool complete = blocks_visit_freed(add_block, freed);
    for (size_t frame = 0, next = 0; frame <= frames; frame++) {
        while (next < freed->count && freed->blocks[next].start < frame * FRAME_BYTES) next++;
        freed->before_frame[frame] = next;
    }
    return complete;
}

static void forget_freed(struct freed_blocks *freed) {
    free(freed->blocks);
    free(freed->before_frame);
}

/* NULL if there is none. The last block of an earlier frame may reach into the offset's. */
static const struct block_extent *freed_block_at(const struct freed_blocks *freed,
                                                 heap_offset offset) {
    size_t first = larger(freed->before_frame[offset / FRAME_BYTES], 1) - 1;
    size_t end = freed->before_frame[offset / FRAME_BYTES + 1];
    if (end == 0) return NULL;
    const struct block_extent *block = blocks_search(freed->blocks + first, end - first, offset);
    return block_holds(*block, offset) ? block : NULL;
}

struct search {
    struct freed_blocks freed;
    struct pin_list found;
};

static void note_pointer(uintptr_t location, heap_offset pointed_to, void *context) {
    struct search *search = context;
    const struct block_extent *block = freed_block_at(&search->freed, pointed_to);
    if (block == NULL) return;
    if (search->found.count == MOST_PINS)
        search->found.complete = false;
    else
        APPEND(search->found.pins, search->found.count,
               ((struct pin){location, pointed_to, .block = *block}));
}

static bool still_points(const struct pin *pin) {
    static uintptr_t words[SMALLEST_PAGE_BYTES / sizeof(uintptr_t)], page = UINTPTR_MAX;
    static bool is_readable;
    if (pin->location == ADDRESS_IN_KERNEL) return true;
    if (page != align_down(pin->location, sizeof words)) {
        page = align_down(pin->location, sizeof words);
        is_readable = subject_read(page, words, sizeof words);
    }
    return is_readable &&
           heap_offset_in(words[(pin->location - page) / sizeof *words]) == pin->target;
}

/* While we read, a block can be released and reissued, and its new owner's pointer would look like
 * a pin. So a pin counts only if the block is still free afterwards, and the pointer still there.
 */
static void confirm(struct pin_list *list) {
    struct freed_blocks freed;
    target_refresh();
    list->complete &= list_freed(&freed);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct pin *pin = &list->pins[i];
        const struct block_extent *block = freed_block_at(&freed, pin->target);
        if (block != NULL && block->start == pin->block.start && still_points(pin))
            list->pins[kept++] = *pin;
    }
    list->count = kept;
    forget_freed(&freed);
}

struct pin_list pins_search(void) {
    struct search search = {0};
    search.found.complete = list_freed(&search.freed);
    if (search.freed.count > 0 && !pointers_visit(note_pointer, &search, NO_DEADLINE))
        search.found.complete = false;
    forget_freed(&search.freed);
    if (!target.is_running) return search.found;
    confirm(&search.found);
    if (subject_word(description.size) == 0)
        fail(failure_status, "%s ended while it was being read", target.title);
    return search.found;
}
