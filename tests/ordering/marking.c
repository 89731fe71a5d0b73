/* A pointer that is copied, and then erased by a free, is found by a sweep that runs meanwhile. */
#include "barrier/pointers.h"
#include "model.h"
#include "runtime/reallocate.h"

/* The only pointer to `target` is in `original`. The sweep passes `copy` first. */
static heap_offset target;
static _Atomic uintptr_t *original, *copy;

static _Atomic uintptr_t *racy_word_at(heap_offset offset) {
    model_allow_races(heap_pointer(offset));
    return heap_pointer(offset);
}

static void prepare_slab_block(void) {
    target = take_block(FIRST_CLASS, 0);
    CHECK(live_clear(target));
    original = racy_word_at(take_block(FIRST_CLASS, 0));
    *original = heap.base + target;
    /* The block that realloc will take from the bin. */
    const unsigned next_class = FIRST_CLASS + 1;
    copy = racy_word_at(take_block(next_class, 1) + class_sizes[next_class]);
    buffer_flush();
}

static void prepare_direct_block(void) {
    prepare_slab_block();
    options.reuse = false;
    direct_live_set(heap_offset_of(original));
}

static void sweep(void) {
    shadow_add_candidate(target);
    CHECK(barrier_begin_marking(false));
    pointers_mark_word(load_relaxed(copy), FRAME_BYTES);
    pointers_mark_word(load_relaxed(original), FRAME_BYTES);
    barrier_end_marking();
    CHECK(shadow_is_marked(target, GRANULE_BYTES));
}

static void copy_and_free(void) {
    store_relaxed(copy, heap.base + target);
    deallocate(original);
}

static void copy_and_free_direct(void) {
    store_relaxed(copy, heap.base + target);
    deallocate_general(original);
}

static void grow(void) {
    CHECK(reallocate(original, GRANULE_BYTES) == copy);
}

static void pointer_has_moved(void) {
    CHECK(*original == 0 && *copy == heap.base + target);
}

MODEL(marking_in_free, prepare_slab_block, {copy_and_free, sweep}, pointer_has_moved, 3)
MODEL(marking_in_direct_free, prepare_direct_block, {copy_and_free_direct, sweep},
      pointer_has_moved, 3)
MODEL(marking_in_realloc, prepare_slab_block, {grow, sweep}, pointer_has_moved, 3)

/* Stands for pages that mremap moves. A move that has not marked must end before the listing. */
static unsigned place_of_pages;

static void move_pages(void) {
    struct move move = barrier_begin_move(0, 0);
    if (!(move.marking & MARKING_WITH_BARRIER)) place_of_pages++;
    barrier_end_move(move);
}

static void list_pages(void) {
    CHECK(barrier_begin_marking(false));
    place_of_pages++;
    barrier_end_marking();
}

MODEL(move_during_marking, barrier_start, {move_pages, list_pages}, .preemptions = 5)
