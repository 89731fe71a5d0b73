#include <string.h>

#include "heap/cache.h"
#include "heap/pool.h"
#include "heap/shelves.h"
#include "quarantine/list.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "sweep/release_slab.h"
#include "telemetry/counters.h"
#include "unit.h"

#define GRANULES (FRAME_BYTES / GRANULE_BYTES)

static size_t slab_bytes;

size_t __wrap_backend_slab_bytes(void) {
    return slab_bytes;
}

/* A frame that no other test has used. */
heap_offset __wrap_backend_take_slab(void) {
    heap_offset start = layout_extend_heap(FRAME_BYTES, FRAME_BYTES);
    assert_int_not_equal(start, NO_OFFSET);
    assert_true(pages_open(start, slab_bytes, 0));
    return start;
}

enum block_state { READY, CACHED, LIVE, CANDIDATE };

/* A slab, and what should be true of it. */
struct model {
    struct slab *slab;
    heap_offset start;
    size_t size, blocks;
    enum block_state states[GRANULES];
};

/* Runs the check on a new slab of each class, at each length that jemalloc can give. */
static void for_each_slab(void (*check)(struct model *model)) {
    static struct model model;
    for (slab_bytes = align_up(56 * KIB, PAGE_BYTES); slab_bytes <= FRAME_BYTES;
         slab_bytes += 8 * KIB) {
        for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
            struct slab *slab = slab_create(size_class);
            assert_non_null(slab);
            shelves_set_owner(slab, 0);
            size_t size = class_sizes[size_class];
            model = (struct model){slab, slab_start(slab), size, slab_bytes / size, {READY}};
            check(&model);
        }
    }
}

static heap_offset start_of(const struct model *model, size_t number) {
    return model->start + number * model->size;
}

static struct slab_block block_of(const struct model *model, size_t number) {
    struct slab_block block;
    assert_true(slab_block_find(start_of(model, number), &block));
    return block;
}

static void change_state(struct model *model, heap_offset block, enum block_state from,
                         enum block_state to) {
    size_t number = (block - model->start) / model->size;
    assert_in_range(number, 0, model->blocks - 1);
    assert_int_equal(block, start_of(model, number));
    assert_int_equal(model->states[number], from);
    model->states[number] = to;
}

static void issue_all(struct model *model) {
    while (model->slab->ready_blocks > 0) change_state(model, slab_issue(model->slab), READY, LIVE);
}

/* Random runs, from single blocks to the whole slab. */
static void choose_blocks(const struct model *model, bool chosen[GRANULES]) {
    size_t longest = (size_t)1 << random_below(14);
    bool is_chosen = random_below(2);
    for (size_t number = 0; number < model->blocks; is_chosen = !is_chosen) {
        size_t length = smaller(1 + random_below(longest), model->blocks - number);
        memset(chosen + number, is_chosen, length);
        number += length;
    }
}

/* Covers the whole frame, and so the places past the last block. */
static void check_states(const struct model *model) {
    size_t ready_blocks = 0;
    for (size_t number = 0; number * model->size < FRAME_BYTES; number++) {
        bool exists = number < model->blocks, is_live = exists && model->states[number] == LIVE;
        bool is_ready = exists && model->states[number] == READY;
        struct slab_block block = block_of(model, number);
        assert_int_equal(slab_block_is_live(block), is_live);
        assert_int_equal(slab_block_claim(block), is_live);
        assert_false(slab_block_claim(block));
        if (is_live) slab_block_revive(block);
        assert_int_equal(model->slab->ready[number / WORD_BITS] >> number % WORD_BITS & 1,
                         is_ready);
        ready_blocks += is_ready;
    }
    assert_int_equal(model->slab->ready_blocks, ready_blocks);
}

static void check_finding(struct model *model) {
    for (size_t place = 0; place < FRAME_BYTES; place += GRANULE_BYTES) {
        struct slab_block block;
        size_t number = place / model->size;
        assert_int_equal(slab_block_find(model->start + place, &block), place % model->size == 0);
        assert_int_equal(shape_block_number(block.shape, model->start + place), number);
        if (place % model->size != 0) continue;
        assert_int_equal(block.start, model->start + place);
        assert_int_equal(block.size, model->size);
        assert_ptr_equal(block.word, &model->slab->words[number / WORD_BITS]);
        assert_int_equal(block.bit, number % WORD_BITS);
        assert_true(number / WORD_BITS < slab_words_for(model->size));
    }
}

TEST(blocks_are_found_exactly_at_multiples_of_their_size) {
    for_each_slab(check_finding);
}

TEST(no_block_is_found_in_a_frame_without_a_slab) {
    heap_offset frame = layout_extend_heap(FRAME_BYTES, FRAME_BYTES);
    assert_int_not_equal(frame, NO_OFFSET);
    struct slab_block block;
    for (size_t place = 0; place < FRAME_BYTES; place += GRANULE_BYTES)
        assert_false(slab_block_find(frame + place, &block));
}

static void check_liveness(struct model *model) {
    unsigned size_class = model->slab->size_class;
    struct cache_bin *bin = &this_thread.bins[size_class];
    check_states(model);

    change_state(model, slab_issue(model->slab), READY, LIVE);
    size_t cached = model->blocks * 2 / 3;
    assert_int_equal(slab_fill_bin(model->slab, bin, cached), cached);
    for (size_t number = 1; number <= cached; number++) model->states[number] = CACHED;
    check_states(model);

    for (size_t taken = 0; taken < cached / 2; taken++) {
        assert_true(cache_has_block(size_class) || cache_advance(size_class));
        change_state(model, heap_offset_of(cache_take(size_class)), CACHED, LIVE);
    }
    check_states(model);

    while (cache_has_block(size_class) || cache_advance(size_class))
        slab_take_back(model->slab, bin);
    for (size_t number = 1 + cached / 2; number <= cached; number++) model->states[number] = READY;
    check_states(model);

    issue_all(model);
    check_states(model);
}

TEST(only_issued_blocks_are_live_and_can_be_claimed) {
    for_each_slab(check_liveness);
}

static void check_candidates(const struct model *model) {
    for (size_t page = 0; page < FRAME_BYTES; page += PAGE_BYTES) {
        unsigned flags = 0;
        for (size_t place = page; place < page + PAGE_BYTES; place += GRANULE_BYTES) {
            bool is_candidate = model->states[place / model->size] == CANDIDATE;
            assert_int_equal(shadow_is_candidate(model->start + place), is_candidate);
            if (is_candidate) flags = HAS_SMALL_CANDIDATES;
        }
        assert_int_equal(shadow_page_flags(model->start + page), flags);
    }
}

/* Frees the chosen blocks that are live. Returns how many. */
static size_t free_some(struct model *model, void (*quarantine)(heap_offset block)) {
    bool chosen[GRANULES] = {0};
    choose_blocks(model, chosen);
    chosen[random_below(model->blocks)] = true;
    size_t count = 0;
    for (size_t number = 0; number < model->blocks; number++) {
        if (!chosen[number] || model->states[number] != LIVE) continue;
        assert_true(slab_block_claim(block_of(model, number)));
        quarantine(start_of(model, number));
        model->states[number] = CANDIDATE;
        count++;
    }
    return count;
}

/* Marks some candidates, once or twice, and returns what a release should then find. */
static struct release_tally mark_some(struct model *model, bool marks_any) {
    bool chosen[GRANULES] = {0};
    if (marks_any) choose_blocks(model, chosen);
    struct release_tally tally = {0};
    for (size_t number = 0; number < model->blocks; number++) {
        if (model->states[number] != CANDIDATE) continue;
        if (!chosen[number]) {
            model->states[number] = READY;
            tally.released_bytes += model->size;
            continue;
        }
        const size_t places[] = {0, model->size - 1, random_below(model->size)};
        for (size_t marks = 1 + random_below(2); marks > 0; marks--)
            shadow_mark(start_of(model, number) + places[random_below(COUNT_OF(places))]);
        tally.pinned_bytes += model->size;
    }
    return tally;
}

/* Pinned candidates stay for the next sweep, and released blocks are sometimes issued again. */
static void check_releases(struct model *model) {
    struct release_tally tally = {0}, expected = {0};
    for (int sweep = 0; sweep < 24; sweep++) {
        if (sweep % 2 == 0) issue_all(model);
        free_some(model, shadow_add_candidate);
        struct release_tally added = mark_some(model, sweep % 3 != 2);
        if (added.released_bytes + added.pinned_bytes == 0) continue;
        expected.released_bytes += added.released_bytes;
        expected.pinned_bytes += added.pinned_bytes;

        release_slab(0, model->start, &tally);
        shadow_clear_marks();
        assert_int_equal(tally.released_bytes, expected.released_bytes);
        assert_int_equal(tally.pinned_bytes, expected.pinned_bytes);
        check_states(model);
        check_candidates(model);
    }
    assert_true(tally.released_bytes > 0 && tally.pinned_bytes > 0);
}

TEST(a_release_makes_exactly_the_unmarked_candidates_ready) {
    for_each_slab(check_releases);
}

static void check_unused_pages(struct model *model) {
    for (int trial = 0; trial < 24; trial++) {
        issue_all(model);
        bool chosen[GRANULES] = {0};
        choose_blocks(model, chosen);
        uint64_t blocks[MOST_SLAB_WORDS] = {0};
        unsigned unused = (1U << slab_bytes / PAGE_BYTES) - 1;
        for (size_t number = 0; number < model->blocks; number++) {
            if (chosen[number]) {
                assert_true(slab_block_claim(block_of(model, number)));
                blocks[number / WORD_BITS] |= UINT64_C(1) << number % WORD_BITS;
                model->states[number] = READY;
                continue;
            }
            size_t first = number * model->size, last = first + model->size - 1;
            for (size_t page = first / PAGE_BYTES; page <= last / PAGE_BYTES; page++)
                unused &= ~(1U << page);
        }
        slab_add_ready(model->slab, blocks);
        assert_int_equal(slab_unused_pages(model->slab), unused);
    }
}

TEST(a_page_is_unused_only_if_every_block_on_it_is_ready) {
    for_each_slab(check_unused_pages);
}

static void add_without_batch(heap_offset block) {
    quarantine_add_without_batch(block, class_sizes[class_at(block)], 0);
    assert_false(shadow_is_candidate(block));
}

/* The later rounds show that no block is locked in twice, which would undo the first time. */
static void check_unbatched(struct model *model) {
    issue_all(model);
    for (int round = 0; round < 3; round++) {
        size_t before = counter_get(quarantined_bytes);
        size_t bytes = free_some(model, add_without_batch) * model->size;
        assert_int_equal(counter_get(quarantined_bytes), before + bytes);
        assert_int_equal(quarantine_backlog().mapped_bytes, bytes);
        quarantine_lock_in();
        assert_int_equal(quarantine_backlog().in_sweep_bytes, bytes);
        assert_int_equal(quarantine_backlog().mapped_bytes, 0);
        check_candidates(model);
    }
}

TEST(blocks_without_a_batch_become_candidates_at_lock_in) {
    for_each_slab(check_unbatched);
}

static int start_heap(void **state) {
    (void)state;
    return layout_start() ? 0 : -1;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_found_exactly_at_multiples_of_their_size),
        cmocka_unit_test(no_block_is_found_in_a_frame_without_a_slab),
        cmocka_unit_test(only_issued_blocks_are_live_and_can_be_claimed),
        cmocka_unit_test(a_release_makes_exactly_the_unmarked_candidates_ready),
        cmocka_unit_test(a_page_is_unused_only_if_every_block_on_it_is_ready),
        cmocka_unit_test(blocks_without_a_batch_become_candidates_at_lock_in),
    };
    return cmocka_run_group_tests(tests, start_heap, NULL);
}
