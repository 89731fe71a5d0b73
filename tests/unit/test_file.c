#include <string.h>
#include <unistd.h>

#include "os/file.h"
#include "unit.h"

enum { TEXT_BYTES = 4096 };

static bool append_line(const char *line, void *text) {
    strcat(strcat(text, line), "\n");
    return strcmp(line, "stop") != 0;
}

TEST(lines_arrive_whole_or_cut_short_at_any_buffer_size) {
    for (int trial = 0; trial < 2000; trial++) {
        char contents[TEXT_BYTES] = "", expected[TEXT_BYTES] = "", seen[TEXT_BYTES] = "";
        char buffer[40], *end = contents;
        size_t capacity = 2 + random_below(sizeof buffer - 2), length = 0;
        for (size_t lines = random_below(20); lines > 0; lines--) {
            length = random_below(3 * capacity);
            for (size_t i = 0; i < length; i++) end[i] = (char)('0' + random_below(10));
            strcat(strncat(expected, end, capacity - 1), "\n");
            end += length;
            *end++ = '\n';
        }
        if (length > 0 && random_below(2)) end[-1] = '\0';
        buffer[capacity] = '!';
        assert_true(
            file_visit_lines(write_file("lines", contents), buffer, capacity, append_line, seen));
        assert_string_equal(seen, expected);
        assert_int_equal(buffer[capacity], '!');
    }
}

TEST(a_visitor_can_stop) {
    char buffer[64], seen[TEXT_BYTES] = "";
    const char *path = write_file("lines", "go\nstop\nnever\n");
    assert_true(file_visit_lines(path, buffer, sizeof buffer, append_line, seen));
    assert_string_equal(seen, "go\nstop\n");
}

TEST(failure_is_reported_and_leaks_no_descriptor) {
    char buffer[64], seen[TEXT_BYTES] = "";
    int lowest_free = file_open("/dev/null");
    file_close(lowest_free);
    assert_false(file_visit_lines("/no/such/file", buffer, sizeof buffer, append_line, seen));
    assert_false(file_visit_lines(scratch_folder(), buffer, sizeof buffer, append_line, seen));
    assert_false(file_read_start(scratch_folder(), buffer, sizeof buffer));
    assert_string_equal(seen, "");
    assert_int_equal(file_open("/dev/null"), lowest_free);
    file_close(lowest_free);
}

TEST(the_start_of_a_file_is_terminated) {
    char buffer[4];
    assert_true(file_read_start(write_file("start", "abcdef"), buffer, sizeof buffer));
    assert_string_equal(buffer, "abc");
}

TEST(a_field_is_found_only_at_the_start_of_a_line) {
    const char *path = write_file("status", "Name:\tSize: 1\nSize:\t 42 kB\nEmpty:\n");
    uint64_t value = 0;
    assert_true(file_read_field(path, "Size:", &value));
    assert_int_equal(value, 42);
    assert_false(file_read_field(path, "Empty:", &value));
    assert_false(file_read_field(path, "Absent:", &value));
    assert_int_equal(value, 42);
}

TEST(numbers_stop_at_other_characters_and_never_wrap) {
    uint64_t value = 0;
    const char *cursor = " ffffffffffffffff-";
    assert_true(parse_number(&cursor, 16, &value));
    assert_int_equal(value, UINT64_MAX);
    assert_false(parse_number(&cursor, 16, &value));
    assert_string_equal(cursor, "-");
    cursor = "12ab";
    assert_true(parse_number(&cursor, 10, &value));
    assert_int_equal(value, 12);
    cursor = "18446744073709551616";
    assert_false(parse_number(&cursor, 10, &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_arrive_whole_or_cut_short_at_any_buffer_size),
        cmocka_unit_test(a_visitor_can_stop),
        cmocka_unit_test(failure_is_reported_and_leaks_no_descriptor),
        cmocka_unit_test(the_start_of_a_file_is_terminated),
        cmocka_unit_test(a_field_is_found_only_at_the_start_of_a_line),
        cmocka_unit_test(numbers_stop_at_other_characters_and_never_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
