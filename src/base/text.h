/* Builds a line without allocating. What does not fit is dropped. */
#pragma once

#include "base/compiler.h"

enum { TEXT_CAPACITY = 1024 };

struct text {
    size_t length;
    char bytes[TEXT_CAPACITY]; /* Always terminated. */
};

/* A view of characters that are stored elsewhere, and need not be terminated. */
struct slice {
    const char *start;
    size_t length;
};

struct slice slice_of(const char *string);

void text_clear(struct text *text);
void text_add(struct text *text, const char *string);
void text_add_decimal(struct text *text, uint64_t value);
/* "1 block", "2 blocks". */
void text_add_count(struct text *text, uint64_t count, const char *noun);
void text_add_hex(struct text *text, uint64_t value);
/* For text from users: control characters are escaped, so it cannot forge a line. */
void text_add_escaped(struct text *text, struct slice foreign);
void text_add_quoted(struct text *text, struct slice foreign);
