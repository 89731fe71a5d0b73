#include "config/values.h"

#include <string.h>

/* Decimals are read as a whole number of ten-thousandths. */
enum { PARTS = 10000 };

static bool is_blank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static void skip(struct slice *text) {
    text->start++;
    text->length--;
}

/* Text that was copied from a web page often has no-break spaces. */
static bool is_no_break_space(const char *bytes) {
    return bytes[0] == '\xc2' && bytes[1] == '\xa0';
}

struct slice value_trim(struct slice text) {
    for (;;) {
        if (text.length > 0 && is_blank(*text.start))
            skip(&text);
        else if (text.length > 1 && is_no_break_space(text.start))
            skip(&text), skip(&text);
        else if (text.length > 0 && is_blank(text.start[text.length - 1]))
            text.length--;
        else if (text.length > 1 && is_no_break_space(text.start + text.length - 2))
            text.length -= 2;
        else
            return text;
    }
}

struct slice value_unquote(struct slice text) {
    bool quoted = text.length >= 2 && (*text.start == '"' || *text.start == '\'') &&
                  text.start[text.length - 1] == *text.start;
    return quoted ? (struct slice){text.start + 1, text.length - 2} : text;
}

static char folded(char character) {
    if (character == '-' || character == ' ') return '_';
    return (char)(character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character);
}

bool value_matches(struct slice text, const char *word) {
    if (text.length != strlen(word)) return false;
    for (size_t i = 0; i < text.length; i++)
        if (folded(text.start[i]) != folded(word[i])) return false;
    return true;
}

bool value_parse_switch(struct slice text, uint64_t *value) {
    static const char *const off_then_on[] = {"0", "1", "no",    "yes",  "off",      "on",
                                              "n", "y", "false", "true", "disabled", "enabled"};
    for (size_t i = 0; i < COUNT_OF(off_then_on); i++) {
        if (!value_matches(text, off_then_on[i])) continue;
        *value = i % 2;
        return true;
    }
    return false;
}

/* Leaves what follows the number, trimmed, in `text`. */
static bool take_decimal(struct slice *text, uint64_t *parts) {
    bool any_digit = false;
    *parts = 0;
    for (; text->length > 0 && is_digit(*text->start); skip(text), any_digit = true)
        if (__builtin_mul_overflow(*parts, 10, parts) ||
            __builtin_add_overflow(*parts, (*text->start - '0') * PARTS, parts))
            return false;
    if (text->length > 0 && *text->start == '.') {
        skip(text);
        for (unsigned weight = PARTS / 10; text->length > 0 && is_digit(*text->start);
             weight /= 10, skip(text), any_digit = true)
            if (__builtin_add_overflow(*parts, (*text->start - '0') * weight, parts)) return false;
    }
    *text = value_trim(*text);
    return any_digit;
}

bool value_parse_count(struct slice text, uint64_t *value) {
    uint64_t parts;
    if (!take_decimal(&text, &parts) || text.length > 0 || parts % PARTS != 0) return false;
    *value = parts / PARTS;
    return true;
}

bool value_parse_size(struct slice text, uint64_t *value) {
    static const char *const units[][3] = {{"", "b", "bytes"},
                                           {"k", "kb", "kib"},
                                           {"m", "mb", "mib"},
                                           {"g", "gb", "gib"},
                                           {"t", "tb", "tib"}};
    uint64_t parts;
    if (!take_decimal(&text, &parts)) return false;
    for (size_t power = 0; power < COUNT_OF(units); power++) {
        for (size_t spelling = 0; spelling < COUNT_OF(units[0]); spelling++) {
            if (!value_matches(text, units[power][spelling])) continue;
            uint64_t unit = UINT64_C(1) << (10 * power);
            return !__builtin_mul_overflow(parts / PARTS, unit, value) &&
                   !__builtin_add_overflow(*value, parts % PARTS * unit / PARTS, value);
        }
    }
    return false;
}

bool value_parse_percentage(struct slice text, uint64_t *basis_points) {
    uint64_t parts;
    if (!take_decimal(&text, &parts)) return false;
    bool has_sign = value_matches(text, "%");
    if (!has_sign && text.length > 0) return false;
    *basis_points = !has_sign && parts < PARTS ? parts : parts / 100;
    return true;
}
