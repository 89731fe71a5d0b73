/* A running target's pointers and tables are read at different times. In between, a block can be
 * freed, released, and reissued to the place that held it before, and then its owner's pointer
 * looks like a pin.
 *
 * So a *look* reads the tables between two readings of the pointer. A block that is live at both
 * readings and free between them has been through a sweep that began during the look. Sweeps run
 * one at a time, so to deceive N looks in a row, at least N - 1 of them must also end. */
#include "cli/pins.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/freed_blocks.h"
#include "cli/target/target.h"

/* For a target that sweeps faster than we look. A block that is live a fraction F of the time
 * deceives one look with odds of F × (1 - F). If looks are independent, it deceives this many with
 * odds of 1 in 4 billion at most. */
enum { MOST_LOOKS = 16 };

/* One reading of the pointers. Pins come in address order, so one page is enough to keep. */
struct reading {
    heap_offset *registered; /* What the kernel points to, sorted. */
    size_t registered_count;
    uintptr_t page, words[SMALLEST_PAGE_BYTES / sizeof(uintptr_t)];
    bool has_read_registry, page_is_readable;
};

static void note_registered(uintptr_t location, heap_offset pointed_to, void *context) {
    (void)location;
    struct reading *reading = context;
    APPEND(reading->registered, reading->registered_count, pointed_to);
}

static int compare_offsets(const void *one, const void *other) {
    heap_offset left = *(const heap_offset *)one, right = *(const heap_offset *)other;
    return (left > right) - (left < right);
}

/* Reading the registry walks the heap's tables, so it waits for a pin that needs it. */
static bool kernel_points_to(struct reading *reading, heap_offset pointed_to) {
    if (!reading->has_read_registry) {
        reading->has_read_registry = true;
        pointers_visit_registered(note_registered, reading);
        if (reading->registered_count > 0)
            qsort(reading->registered, reading->registered_count, sizeof pointed_to,
                  compare_offsets);
    }
    return reading->registered_count > 0 &&
           bsearch(&pointed_to, reading->registered, reading->registered_count, sizeof pointed_to,
                   compare_offsets) != NULL;
}

static bool still_points(struct reading *reading, const struct pin *pin) {
    if (pin->location == ADDRESS_IN_KERNEL) return kernel_points_to(reading, pin->target);
    uintptr_t page = align_down(pin->location, sizeof reading->words);
    if (page != reading->page) {
        reading->page = page;
        reading->page_is_readable = subject_read(page, reading->words, sizeof reading->words);
    }
    return reading->page_is_readable &&
           heap_offset_in(reading->words[(pin->location - page) / sizeof page]) == pin->target;
}

static void keep_if_pointed_to(struct pin_list *list) {
    struct reading reading = {.page = UINTPTR_MAX};
    target_refresh();
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (still_points(&reading, &list->pins[i])) list->pins[kept++] = list->pins[i];
    list->count = kept;
    free(reading.registered);
}

/* Without slabs, blocks are told apart by counting from the start of a run of candidates. A listing
 * that overlaps a sweep can misplace that start, so the extent that most listings give wins. */
static void vote_for_extent(struct pin *pin, struct block_extent block) {
    if (block.start == pin->block.start)
        pin->votes++;
    else if (pin->votes > 0)
        pin->votes--;
    else
        pin->block = block;
}

static void keep_if_freed(struct pin_list *list) {
    struct freed_blocks freed;
    target_refresh();
    list->complete &= freed_blocks_list(&freed);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct pin *pin = &list->pins[i];
        const struct block_extent *block = freed_block_at(&freed, pin->target);
        if (block == NULL) continue;
        vote_for_extent(pin, *block);
        list->pins[kept++] = *pin;
    }
    list->count = kept;
    freed_blocks_forget(&freed);
}

void pins_confirm(struct pin_list *list) {
    uint64_t sweeps_before = subject_word(target.sweeps);
    keep_if_pointed_to(list);
    for (uint64_t looks = 1; looks <= MOST_LOOKS && list->count > 0; looks++) {
        keep_if_freed(list);
        keep_if_pointed_to(list);
        if (subject_word(target.sweeps) - sweeps_before < looks - 1) return;
    }
}
