#include "config/values.h"
#include "unit.h"

#define REJECTED UINT64_C(0xbad0bad0bad0bad0)

struct example {
    const char *text;
    uint64_t value;
};

static void check(bool (*parse)(struct slice, uint64_t *), const struct example *examples) {
    for (; examples->text != NULL; examples++) {
        uint64_t value = 0;
        if (!parse(slice_of(examples->text), &value)) value = REJECTED;
        if (value != examples->value) fail_msg("\"%s\" read as %#lx", examples->text, value);
    }
}

TEST(switches_read_as_people_write_them) {
    static const struct example examples[] = {
        {"1", 1},       {"yes", 1},      {"ON", 1},        {"True", 1},        {"y", 1},
        {"enabled", 1}, {"0", 0},        {"No", 0},        {"off", 0},         {"FALSE", 0},
        {"", REJECTED}, {"2", REJECTED}, {"ye", REJECTED}, {"yess", REJECTED}, {NULL, 0}};
    check(value_parse_switch, examples);
}

TEST(counts_are_whole_and_never_wrap) {
    static const struct example examples[] = {
        {"0", 0},           {"63", 63},        {"010", 10},
        {"6.0", 6},         {"6.5", REJECTED}, {"-1", REJECTED},
        {"", REJECTED},     {".", REJECTED},   {"6x", REJECTED},
        {"0x10", REJECTED}, {"1 2", REJECTED}, {"18446744073709551617", REJECTED},
        {NULL, 0}};
    check(value_parse_count, examples);
}

TEST(sizes_take_units_and_never_wrap) {
    static const struct example examples[] = {
        {"4096", 4096},       {"12 bytes", 12},     {"16k", 16 * KIB},       {"64M", 64 * MIB},
        {"64 MiB", 64 * MIB}, {"64mb", 64 * MIB},   {"1.5g", 1536 * MIB},    {".25K", 256},
        {"2T", 2048 * GIB},   {"M", REJECTED},      {"64MM", REJECTED},      {"-1M", REJECTED},
        {"1e6", REJECTED},    {"1.2.3M", REJECTED}, {"16777216T", REJECTED}, {NULL, 0}};
    check(value_parse_size, examples);
}

TEST(percentages_may_be_fractions) {
    static const struct example examples[] = {
        {"20%", 2000}, {"20", 2000},    {"7.5 %", 750},     {"0.2", 2000},     {"0.2%", 20},
        {"1", 100},    {"%", REJECTED}, {"20%%", REJECTED}, {"20M", REJECTED}, {NULL, 0}};
    check(value_parse_percentage, examples);
}

TEST(a_slice_ends_at_its_length) {
    uint64_t value = 0;
    assert_true(value_parse_size((struct slice){"128K", 2}, &value));
    assert_int_equal(value, 12);
    assert_true(value_matches(value_trim((struct slice){" \tBad-Free x", 11}), "bad_free"));
    assert_false(value_matches((struct slice){"bad_free", 3}, "bad_free"));
    assert_int_equal(value_trim(slice_of(" \r\n")).length, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches_read_as_people_write_them),
        cmocka_unit_test(counts_are_whole_and_never_wrap),
        cmocka_unit_test(sizes_take_units_and_never_wrap),
        cmocka_unit_test(percentages_may_be_fractions),
        cmocka_unit_test(a_slice_ends_at_its_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
