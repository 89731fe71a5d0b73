#include <stdio.h>
#include <string.h>

#include "config/option_table.h"
#include "config/options.h"
#include "unit.h"

static struct options parsed, defaults;
static char complaint[TEXT_CAPACITY];

static void note(const char *problem, void *count) {
    snprintf(complaint, sizeof complaint, "%s", problem);
    ++*(int *)count;
}

/* Returns the number of complaints. */
static int parse(const char *list) {
    int count = 0;
    memset(&parsed, 0, sizeof parsed);
    options_set_defaults(&parsed);
    options_set_defaults(&defaults);
    options_parse(&parsed, list, note, &count);
    options_apply_policy(&parsed);
    return count;
}

static int parse_pair(const char *key, const char *value) {
    char list[2 * TEXT_CAPACITY];
    snprintf(list, sizeof list, "%s=\"%s\"", key, value);
    return parse(list);
}

TEST(every_value_in_the_table_is_valid) {
    assert_true(option_table_rows <= 8 * sizeof parsed.given);
    for (size_t i = 0; i < option_table_rows; i++) {
        const struct option_row *row = &option_table[i];
        if (*row->initial != '\0') assert_int_equal(parse_pair(row->name, row->initial), 0);
        if (row->paper != NULL) assert_int_equal(parse_pair(row->name, row->paper), 0);
        for (size_t other = 0; other < i; other++) {
            assert_string_not_equal(row->name, option_table[other].name);
            assert_int_not_equal(row->offset, option_table[other].offset);
        }
    }
}

TEST(every_spelling_of_a_list_means_the_same) {
    static const char *const lists[] = {
        "stats=1,threshold=20%,floor=64M,bad_free=abort",
        "STATS=Yes; Threshold = 20 % ; FLOOR = 64 MiB ; Bad-Free = ABORT ;",
        "stats=on threshold=0.2 floor=65536k bad_free=abort",
        ",,stats\nthreshold=20\r\nfloor='64M'\nbad_free=\"abort\"\n",
        "stats=0,stats=1,threshold=5,threshold=20,floor=64M,bad_free=abort",
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (parse(lists[i]) != 0) fail_msg("%s: %s", lists[i], complaint);
        assert_int_equal(parsed.stats, 1);
        assert_int_equal(parsed.threshold, 2000);
        assert_int_equal(parsed.floor, 64 * MIB);
        assert_int_equal(parsed.bad_free, ON_ERROR_ABORT);
    }
}

TEST(a_mistake_is_named_once_and_changes_nothing) {
    static const char *const mistakes[][2] = {
        {"treshold=20", "\"treshold\""},
        {"threshold=100%", "\"100%\" for threshold"},
        {"threshold=0", "threshold"},
        {"threshold", "threshold"},
        {"helpers=64", "helpers"},
        {"helpers=-1", "\"-1\""},
        {"unmap=1K", "unmap"},
        {"bad_free=explode", "ignore|report|abort"},
        {"bad_free=", "bad_free"},
        {"stats=maybe", "\"maybe\""},
        {"log=", "log"},
        {"=1", "unknown option"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_int_equal(parse(mistakes[i][0]), 1);
        if (!strstr(complaint, mistakes[i][1])) fail_msg("%s: %s", mistakes[i][0], complaint);
        assert_memory_equal(&parsed, &defaults, sizeof parsed);
    }
}

TEST(a_mistake_spares_its_neighbours) {
    assert_int_equal(parse("helpers=2,nonsense=1,helpers=many,stats=1"), 2);
    assert_int_equal(parsed.helpers, 2);
    assert_int_equal(parsed.stats, 1);
}

TEST(a_complaint_cannot_forge_a_line) {
    assert_int_equal(parse("stats=\"x\nminesweeper: \033[2J\""), 1);
    assert_null(strpbrk(complaint, "\n\033"));
    assert_non_null(strstr(complaint, "x\\x0aminesweeper: \\x1b[2J"));
}

TEST(a_path_keeps_its_case_blanks_and_quoted_separators) {
    assert_int_equal(parse("log=/Var/My Logs/%p stats=1"), 0);
    assert_string_equal(parsed.log, "/Var/My Logs/%p");
    assert_int_equal(parse("log='/a,b;c d=e',stats=1"), 0);
    assert_string_equal(parsed.log, "/a,b;c d=e");
    assert_int_equal(parsed.stats, 1);
}

TEST(a_path_that_does_not_fit_is_refused) {
    char path[LOG_PATH_CAPACITY + 1] = "";
    memset(path, '/', LOG_PATH_CAPACITY - 1);
    assert_int_equal(parse_pair("log", path), 0);
    assert_string_equal(parsed.log, path);
    path[LOG_PATH_CAPACITY - 1] = '/';
    assert_int_equal(parse_pair("log", path), 1);
    assert_string_equal(parsed.log, defaults.log);
}

TEST(unmapping_can_be_turned_off) {
    assert_int_equal(parse("unmap=off"), 0);
    assert_int_equal(parsed.unmap, SIZE_OFF);
}

TEST(a_policy_yields_to_what_the_user_set_in_either_order) {
    assert_int_equal(parse("policy=paper"), 0);
    assert_int_equal(parsed.unmap, 16 * KIB);
    assert_int_equal(parsed.threshold, 1500);
    static const char *const lists[] = {"policy=paper,unmap=1M", "unmap=1M,policy=paper"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_int_equal(parse(lists[i]), 0);
        assert_int_equal(parsed.unmap, MIB);
        assert_false(parsed.reuse);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_in_the_table_is_valid),
        cmocka_unit_test(every_spelling_of_a_list_means_the_same),
        cmocka_unit_test(a_mistake_is_named_once_and_changes_nothing),
        cmocka_unit_test(a_mistake_spares_its_neighbours),
        cmocka_unit_test(a_complaint_cannot_forge_a_line),
        cmocka_unit_test(a_path_keeps_its_case_blanks_and_quoted_separators),
        cmocka_unit_test(a_path_that_does_not_fit_is_refused),
        cmocka_unit_test(unmapping_can_be_turned_off),
        cmocka_unit_test(a_policy_yields_to_what_the_user_set_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
