#include "cli/pins.h"

#include "cli/command.h"
#include "cli/freed_blocks.h"
#include "cli/target/target.h"
#include "inspect/poison_history.h"

/* About a gibibyte of them. */
enum { MOST_PINS = 1 << 24 };

struct search {
    struct freed_blocks freed;
    struct pin_list found;
};

static void note_pointer(uintptr_t location, heap_offset pointed_to, void *context) {
    struct search *search = context;
    if (is_poisoned(pointed_to)) return;
    const struct block_extent *block = freed_block_at(&search->freed, pointed_to);
    if (block == NULL) return;
    if (search->found.count == MOST_PINS)
        search->found.complete = false;
    else
        APPEND(search->found.pins, search->found.count,
               ((struct pin){location, pointed_to, .block = *block}));
}

struct pin_list pins_search(void) {
    struct search search = {0};
    search.found.complete = freed_blocks_list(&search.freed);
    if (search.freed.count > 0 && !pointers_visit(note_pointer, &search, NO_DEADLINE))
        search.found.complete = false;
    freed_blocks_forget(&search.freed);
    if (!target.is_running) return search.found;
    pins_confirm(&search.found);
    if (subject_word(description.size) == 0)
        fail(failure_status, "%s ended while it was being read", target.title);
    return search.found;
}
