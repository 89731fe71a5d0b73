#include <string.h>
#include <sys/mman.h>

#include "arch/scan.h"
#include "unit.h"

enum { MOST_WORDS = SMALLEST_PAGE_BYTES / sizeof(uintptr_t), TRIALS = 20000 };

/* Room that ends at an inaccessible page, so that going past it faults. */
static void *end_of_fenced_room(void) {
    char *fence = map_pages(3) + 2 * PAGE_BYTES;
    assert_int_equal(mprotect(fence, PAGE_BYTES, PROT_NONE), 0);
    return fence;
}

static uintptr_t tricky_word(uintptr_t base, size_t limit) {
    const uintptr_t inside = base + random_below(larger(limit, 1)), nudge = random_below(3) - 1;
    const uintptr_t choices[] = {base + nudge,
                                 base + limit + nudge,
                                 inside ^ UINT64_C(1) << 63,
                                 inside | random_word() << ADDRESS_BITS,
                                 inside ^ UINT64_C(1) << random_below(64),
                                 (UINT64_C(1) << 63) + nudge,
                                 nudge,
                                 random_word()};
    return choices[random_below(COUNT_OF(choices))];
}

static void check_against_the_definition(scan_kernel *scan) {
    uintptr_t *words_end = end_of_fenced_room();
    size_t *offsets_end = end_of_fenced_room(), found_in_all = 0;
    scan_mask *masks_end = end_of_fenced_room();
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t count = random_below(MOST_WORDS / SCAN_STEP_WORDS + 1) * SCAN_STEP_WORDS;
        uintptr_t base = random_word() >> (64 - ADDRESS_BITS + random_below(24));
        size_t limit = random_word() >> (1 + random_below(63));
        uintptr_t *words = words_end - count;
        size_t expected[MOST_WORDS], found = 0, pointers_in_8 = random_below(9);
        scan_mask expected_masks[MOST_WORDS / SCAN_STEP_WORDS] = {0};
        bool rest_is_zero = random_below(2);
        for (size_t i = 0; i < count; i++) {
            words[i] = random_below(8) < pointers_in_8 ? base + random_below(larger(limit, 1))
                       : rest_is_zero                  ? 0
                                                       : tricky_word(base, limit);
            uintptr_t address = words[i] % ((uintptr_t)1 << ADDRESS_BITS);
            if (address < base || address >= base + limit) continue;
            expected[found++] = address - base;
            expected_masks[i / SCAN_STEP_WORDS] |= 1U << i % SCAN_STEP_WORDS;
        }
        size_t *offsets = offsets_end - found - SCAN_OUTPUT_SLACK;
        size_t steps = count / SCAN_STEP_WORDS;
        scan_mask *masks = masks_end - steps;
        assert_int_equal(scan(words, count, base, limit, offsets, masks), found);
        assert_memory_equal(masks, expected_masks, steps * sizeof *masks);
        assert_memory_equal(offsets, expected, found * sizeof *offsets);
        found_in_all += found;
    }
    assert_true(found_in_all > TRIALS);
}

TEST(the_portable_scan_finds_exactly_the_words_in_range) {
    check_against_the_definition(scan_portable);
}

static void check_every_pattern_of_one_step(scan_kernel *scan) {
    const uintptr_t base = UINT64_C(0x4580) << 32;
    for (unsigned pattern = 0; pattern < 1U << SCAN_STEP_WORDS; pattern++) {
        uintptr_t words[SCAN_STEP_WORDS];
        size_t portable[SCAN_STEP_WORDS + SCAN_OUTPUT_SLACK], other[COUNT_OF(portable)];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = pattern >> i & 1 ? base + random_below(64 * GIB) : base - 1 - i;
        scan_mask masks[2];
        size_t count = __builtin_popcount(pattern);
        assert_int_equal(scan_portable(words, COUNT_OF(words), base, 64 * GIB, portable, &masks[0]),
                         count);
        assert_int_equal(scan(words, COUNT_OF(words), base, 64 * GIB, other, &masks[1]), count);
        assert_memory_equal(portable, other, count * sizeof *other);
        assert_int_equal(masks[0], pattern);
        assert_int_equal(masks[1], pattern);
    }
}

/* Skips if this processor has fewer kernels. */
static void check_variant(size_t index) {
    struct scan_variant variants[MOST_SCAN_VARIANTS];
    if (index >= scan_variants(variants)) skip();
    check_against_the_definition(variants[index].kernel);
    check_every_pattern_of_one_step(variants[index].kernel);
}

TEST(the_first_vector_scan_equals_the_portable_one) {
    check_variant(1);
}

TEST(the_second_vector_scan_equals_the_portable_one) {
    check_variant(2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portable_scan_finds_exactly_the_words_in_range),
        cmocka_unit_test(the_first_vector_scan_equals_the_portable_one),
        cmocka_unit_test(the_second_vector_scan_equals_the_portable_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
