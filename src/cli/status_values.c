#include "cli/status.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "cli/command.h"

const char *state_name(const struct counter_row *row, uint64_t value) {
    for (size_t i = 0; row->value_names[i] != NULL; i++)
        if (i == value) return row->value_names[i];
    return "unknown";
}

bool state_applies(const struct counter_row *row, uint64_t value, size_t index) {
    return row->kind == COUNTER_STATE ? value == index : (value >> index & 1) != 0;
}

const struct counter_row *counter_row_at(size_t offset) {
    const struct counter_row *row = counter_table;
    while (row->offset != offset) row++;
    return row;
}

const char *flag_names(const struct counter_row *row, uint64_t value, const char *separator) {
    const char *names = "";
    for (size_t i = 0; row->value_names[i] != NULL; i++)
        if (value >> i & 1)
            names = format("%s%s%s", names, *names != '\0' ? separator : "", row->value_names[i]);
    return names;
}

/* Zero if the text does not start with a valid UTF-8 character. */
static size_t character_length(const char *text) {
    enum { LAST_CODE_POINT = 0x10ffff, LONGEST_CHARACTER = 4 };
    static bool prepared;
    if (!prepared) setlocale(LC_CTYPE, "C.UTF-8");
    prepared = true;
    wchar_t character = 0;
    size_t length = mbrtowc(&character, text, strnlen(text, LONGEST_CHARACTER), &(mbstate_t){0});
    return length <= LONGEST_CHARACTER && character <= LAST_CODE_POINT ? length : 0;
}

void put_quoted(const char *text, const char *control_pattern) {
    putchar('"');
    for (size_t length; *text != '\0'; text += larger(length, 1)) {
        length = character_length(text);
        if (length == 0)
            fputs("\xef\xbf\xbd", stdout); /* The replacement character. */
        else if ((unsigned char)*text < ' ')
            printf(control_pattern, *text);
        else
            printf("%s%.*s", *text == '"' || *text == '\\' ? "\\" : "", (int)length, text);
    }
    putchar('"');
}

void put_json_text(const char *text) {
    text != NULL ? put_quoted(text, "\\u%04x") : (void)fputs("null", stdout);
}

void put_json_member(const char *key, const char *text) {
    printf(", \"%s\": ", key);
    put_json_text(text);
}
