#include "base/text.h"

#include <string.h>

static const char digits[] = "0123456789abcdef";

struct slice slice_of(const char *string) {
    return (struct slice){string, strlen(string)};
}

void text_clear(struct text *text) {
    text->length = 0;
    text->bytes[0] = '\0';
}

static void add_character(struct text *text, char character) {
    if (text->length == TEXT_CAPACITY - 1) return;
    text->bytes[text->length++] = character;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string) {
    while (*string != '\0') add_character(text, *string++);
}

static void add_number(struct text *text, uint64_t value, unsigned base) {
    char reversed[20];
    size_t count = 0;
    do reversed[count++] = digits[value % base];
    while ((value /= base) != 0);
    while (count > 0) add_character(text, reversed[--count]);
}

void text_add_decimal(struct text *text, uint64_t value) {
    add_number(text, value, 10);
}

void text_add_count(struct text *text, uint64_t count, const char *noun) {
    text_add_decimal(text, count);
    text_add(text, " ");
    text_add(text, noun);
    if (count != 1) text_add(text, "s");
}

void text_add_hex(struct text *text, uint64_t value) {
    text_add(text, "0x");
    add_number(text, value, 16);
}

void text_add_escaped(struct text *text, struct slice foreign) {
    const unsigned char delete = 0x7f;
    for (size_t i = 0; i < foreign.length; i++) {
        unsigned char character = foreign.start[i];
        if (character >= ' ' && character != delete) {
            add_character(text, (char)character);
            continue;
        }
        text_add(text, "\\x");
        add_character(text, digits[character / 16]);
        add_character(text, digits[character % 16]);
    }
}

void text_add_quoted(struct text *text, struct slice foreign) {
    enum { LONGEST_QUOTE = 120 };
    text_add(text, "\"");
    text_add_escaped(text, (struct slice){foreign.start, smaller(foreign.length, LONGEST_QUOTE)});
    text_add(text, foreign.length > LONGEST_QUOTE ? "...\"" : "\"");
}
