#include "os/file.h"

#include <fcntl.h>
#include <string.h>

#include "os/syscall.h"

int file_open(const char *path) {
    return (int)os_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void file_close(int descriptor) {
    if (descriptor >= 0) os_call(SYS_close, descriptor);
}

static long read_some(int descriptor, char *buffer, size_t capacity) {
    long count;
    do count = os_call(SYS_read, descriptor, (long)buffer, (long)capacity);
    while (count == -EINTR);
    return count;
}

static bool visit_lines(int descriptor, char *buffer, size_t capacity, line_visitor *visit,
                        void *context) {
    size_t held = 0;
    bool in_long_line = false;
    for (;;) {
        long count = read_some(descriptor, buffer + held, capacity - 1 - held);
        if (count < 0) return false;
        char *line = buffer, *end = buffer + held + count;
        *end = '\0';
        if (count == 0) {
            if (held > 0 && !in_long_line) visit(line, context);
            return true;
        }
        for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = '\0';
            if (!in_long_line && !visit(line, context)) return true;
            in_long_line = false;
        }
        held = end - line;
        if (held == capacity - 1) {
            if (!in_long_line && !visit(line, context)) return true;
            in_long_line = true;
            held = 0;
        }
        memmove(buffer, line, held);
    }
}

bool file_visit_lines(const char *path, char *buffer, size_t capacity, line_visitor *visit,
                      void *context) {
    int descriptor = file_open(path);
    if (descriptor < 0) return false;
    bool complete = visit_lines(descriptor, buffer, capacity, visit, context);
    file_close(descriptor);
    return complete;
}

bool file_read_start(const char *path, char *buffer, size_t capacity) {
    int descriptor = file_open(path);
    if (descriptor < 0) return false;
    long count = read_some(descriptor, buffer, capacity - 1);
    file_close(descriptor);
    buffer[count > 0 ? count : 0] = '\0';
    return count > 0;
}

struct field_search {
    const char *label;
    uint64_t value;
    bool found;
};

static bool match_field(const char *line, void *context) {
    struct field_search *search = context;
    if (!starts_with(line, search->label)) return true;
    line += strlen(search->label);
    search->found = parse_number(&line, 10, &search->value);
    return false;
}

bool file_read_field(const char *path, const char *label, uint64_t *value) {
    char buffer[512];
    struct field_search search = {.label = label};
    file_visit_lines(path, buffer, sizeof buffer, match_field, &search);
    if (search.found) *value = search.value;
    return search.found;
}

static unsigned digit_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
    return UINT8_MAX;
}

bool parse_number(const char **cursor, unsigned base, uint64_t *value) {
    const char *text = *cursor;
    while (*text == ' ' || *text == '\t') text++;
    if (digit_value(*text) >= base) return false;
    uint64_t number = 0;
    for (; digit_value(*text) < base; text++)
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit_value(*text), &number))
            return false;
    *cursor = text;
    *value = number;
    return true;
}

bool starts_with(const char *text, const char *prefix) {
    while (*prefix != '\0')
        if (*text++ != *prefix++) return false;
    return true;
}
