#include "poison/poison.h"

#include "arch/cpu.h"
#include "crew/crew.h"
#include "os/memory.h"
#include "poison/places.h"
#include "registry/table.h"
#include "space/candidates.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

/* A tracker's later rounds may note a pointer again, and it may have changed since. */
struct noted_pointer {
    uintptr_t location; /* Zero once it is known that there is nothing to replace. */
    heap_offset target;
};
enum { NOTE_WORDS = sizeof(struct noted_pointer) / sizeof(uint64_t) };

static struct table notes_table = {.store = STORE_EDGE_LOG};
static _Atomic size_t note_count;
static size_t reserved_bytes;
static struct table history_table = {.store = STORE_POISON_HISTORY};

void poison_reserve(void) {
    size_t size = heap_size();
    if (pages_mapping_cost() == MAPPINGS_NOT_REVIEWED) pages_review_cost_of_mappings();
    if (reserved_bytes < size && pages_mapping_cost() == MAPPINGS_FREE &&
        memory_map_at(poison_reserved_span().end, size - reserved_bytes, MEMORY_FOR_TRIAL) == 0)
        reserved_bytes = size;
}

struct span poison_reserved_span(void) {
    uintptr_t start = heap.base + POISON_DISTANCE;
    return (struct span){start, start + reserved_bytes};
}

struct poison_history *poison_history(void) {
    return (struct poison_history *)history_table.words;
}

void poison_begin(void) {
    /* A fork child may have inherited them held. */
    lock_reset(&history_table.growth_lock);
    lock_reset(&notes_table.growth_lock);
    note_count = 0;
}

/* A place is taken only once it is known to exist, so the notes have no gap. */
void poison_note(uintptr_t location, heap_offset target) {
    for (size_t index = load_relaxed(&note_count);;) {
        void *note = (void *)table_reach(&notes_table, index * NOTE_WORDS);
        if (note == NULL) break;
        if (!atomic_compare_exchange_weak(&note_count, &index, index + 1)) continue;
        *(struct noted_pointer *)note = (struct noted_pointer){location, target};
        return;
    }
    shadow_mark(target);
}

static struct noted_pointer *notes(void) {
    return (struct noted_pointer *)notes_table.words;
}

/* Holds one page at a time for reading and writing in place. An idle sweeper may trim the heap, and
 * a page may have become a guard since it was scanned. */
struct page_hold {
    uintptr_t page;
    bool is_there;
};

static bool hold_page(struct page_hold *hold, uintptr_t location) {
    uintptr_t page = align_down(location, PAGE_BYTES);
    if (page == hold->page) return hold->is_there;
    hold->page = page;
    if (!heap_holds(page)) return hold->is_there = !memory_would_fault(page);
    pages_claim(SWEEPER_SEAT, page - heap.base, page - heap.base + PAGE_BYTES);
    heap_offset run_end;
    enum page_state state = pages_run(page - heap.base, page - heap.base + PAGE_BYTES, &run_end);
    return hold->is_there =
               state == PAGE_OPEN || (state == PAGE_ALTERED && !memory_would_fault(page));
}

/* Such a pointer most likely serves the live block. */
static bool is_just_before_live_block(heap_offset target) {
    return live_test(align_down(target, GRANULE_BYTES) + class_padding);
}

/* A word with a tag stays as it is: random data has a tagged address 131,072 times as often. */
static void mark_irreplaceable(void) {
    struct page_hold hold = {0};
    for (struct noted_pointer *note = notes(), *end = note + note_count; note < end; note++) {
        if (!is_just_before_live_block(note->target) && places_allow_replacing(note->location) &&
            hold_page(&hold, note->location)) {
            uintptr_t word = load_relaxed((_Atomic uintptr_t *)note->location);
            if (word == heap.base + note->target) continue;
            if (heap_offset_in(word) == note->target) shadow_mark(note->target);
        } else {
            shadow_mark(note->target);
        }
        note->location = 0;
    }
}

/* Looking for a mark takes time in proportion to a block's length, so answers are kept. */
enum { VERDICT_BITS = 8 };
struct verdict {
    heap_offset block_end;
    bool may_poison;
};

static bool may_poison(struct block block, struct verdict *verdicts) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    heap_offset end = block.start + block.span;
    struct verdict *verdict = &verdicts[end * golden_ratio >> (WORD_BITS - VERDICT_BITS)];
    if (verdict->block_end != end)
        *verdict =
            (struct verdict){end, places_mirror_is_empty_to(heap.base + POISON_DISTANCE + end) &&
                                      !shadow_is_marked(block.start, block.span)};
    return verdict->may_poison;
}

/* The kernel and devices go on writing during a stop, and their stores win. */
static bool replace(struct noted_pointer note) {
    uintptr_t pointer = heap.base + note.target;
    return atomic_compare_exchange_strong((_Atomic uintptr_t *)note.location, &pointer,
                                          pointer + POISON_DISTANCE);
}

static void replace_unless_marked(void) {
    struct verdict verdicts[1 << VERDICT_BITS] = {0};
    struct page_hold hold = {0};
    size_t replaced = 0;
    for (struct noted_pointer *note = notes(), *end = note + note_count; note < end; note++) {
        if (note->location != 0 && may_poison(candidates_around(note->target), verdicts) &&
            hold_page(&hold, note->location) && replace(*note))
            replaced++;
        else
            note->location = 0;
    }
    counter_add(poisoned_pointers, replaced);
}

/* The block had no mark, so the one at its start shows that it has been remembered. */
static void remember(heap_offset target) {
    struct block block = candidates_around(target);
    if (shadow_is_marked(block.start, GRANULE_BYTES)) return;
    shadow_mark(block.start);
    counter_add(poisoned_blocks, 1);
    size_t index = poison_history() != NULL ? poison_history()->count % POISON_HISTORY_BLOCKS : 0;
    size_t end =
        offsetof(struct poison_history, blocks) + (index + 1) * sizeof(struct poisoned_block);
    if (table_reach(&history_table, end / sizeof(uint64_t) - 1) == NULL) return;
    poison_history()->blocks[index] =
        (struct poisoned_block){block.start, block.bytes, .span = block.span};
    poison_history()->count++;
}

void poison_replace(void) {
    if (note_count == 0 || !places_survey(poison_reserved_span())) return;
    uint64_t rights = cpu_open_protection_keys();
    mark_irreplaceable();
    replace_unless_marked();
    pages_unclaim(SWEEPER_SEAT);
    cpu_restore_protection_keys(rights);
    for (struct noted_pointer *note = notes(), *end = note + note_count; note < end; note++)
        if (note->location != 0) remember(note->target);
}

void poison_end(void) {
    for (size_t i = 0; i < note_count; i++) shadow_mark(notes()[i].target);
    size_t used_bytes = align_up(note_count * sizeof(struct noted_pointer), PAGE_BYTES);
    if (used_bytes > SWEEP_STORE_STEP) memory_discard((uintptr_t)notes(), used_bytes);
}
