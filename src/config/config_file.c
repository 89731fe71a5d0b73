#include "config/config_file.h"

#include <string.h>

#include "config/values.h"
#include "os/file.h"
#include "os/syscall.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

/* Returns the length, or a negated error number. */
static long read_all(int descriptor, char *buffer, size_t capacity) {
    size_t length = 0;
    for (long count = 1; count != 0 && length < capacity; length += (count > 0 ? count : 0)) {
        count = os_call(SYS_read, descriptor, (long)(buffer + length), (long)(capacity - length));
        if (count < 0 && count != -EINTR) return count;
    }
    return (long)length;
}

const char *config_load(struct config_file *file, const char *path) {
    file->path = path != NULL ? path : CONFIG_DEFAULT_PATH;
    file->length = 0;
    int descriptor = file_open(file->path);
    if (path == NULL && (descriptor == -ENOENT || descriptor == -ENOTDIR)) return NULL;
    long length =
        descriptor < 0 ? descriptor : read_all(descriptor, file->bytes, sizeof file->bytes);
    file_close(descriptor);
    if (length < 0) return strerrordesc_np((int)-length);
    if ((size_t)length > CONFIG_MOST_BYTES) return "it is larger than 64 KiB";
    if (memchr(file->bytes, '\0', length) != NULL)
        return "it is UTF-16 or binary; save it as UTF-8";
    file->bytes[length] = '\0';
    file->length = length;
    return NULL;
}

struct parser {
    const struct config_reader *reader;
    struct options *target;
    unsigned line;
    bool applies, rejected;
};

static void reject(const char *problem, void *context) {
    struct parser *parser = context;
    parser->rejected = true;
    parser->reader->complain(problem, parser->line, parser->reader->context);
}

static bool is_one_of(char character, const char *set) {
    return strchr(set, character) != NULL;
}

/* A comment starts a line, or follows a blank or a header, outside quotes. */
static struct slice without_comment(struct slice line) {
    for (size_t i = 0; i < line.length; i++) {
        const char *here = line.start + i;
        if (is_one_of(*here, "#;") && (i == 0 || is_one_of(here[-1], " \t]"))) line.length = i;
        if (i == 0 || !is_one_of(*here, "\"'") || !is_one_of(here[-1], " \t=:[")) continue;
        const char *closing = memchr(here + 1, *here, line.length - i - 1);
        if (closing != NULL) i = closing - line.start;
    }
    return value_trim(line);
}

static size_t key_length(struct slice line) {
    size_t length = 0;
    while (length < line.length && !is_one_of(line.start[length], "=:")) length++;
    return length;
}

/* Broken headers count too: the settings under one must not fall to the section before. */
static bool is_meant_as_header(struct slice line) {
    size_t key = key_length(line);
    for (size_t i = 0; i < key; i++)
        if (is_one_of(line.start[i], "[]/*")) return true;
    return false;
}

bool config_is_for_all(struct slice pattern) {
    return value_matches(pattern, "*") || value_matches(pattern, "default") ||
           value_matches(pattern, "global");
}

static void enter_section(struct parser *parser, struct slice pattern) {
    const struct config_reader *reader = parser->reader;
    if (reader->begin_section != NULL)
        reader->begin_section(pattern, parser->line, reader->context);
    parser->applies = config_is_for_all(pattern) ||
                      reader->section_applies(pattern, parser->line, reader->context);
}

static void read_header(struct parser *parser, struct slice line) {
    struct slice pattern = {line.start + 1, 0};
    if (line.length > 2 && *line.start == '[' && line.start[line.length - 1] == ']')
        pattern = value_unquote(value_trim((struct slice){line.start + 1, line.length - 2}));
    parser->applies = false;
    if (pattern.length == 0)
        reject("expected [PROGRAM] alone on the line; this section is ignored", parser);
    else if (memchr(pattern.start, '/', pattern.length) != NULL && !is_one_of(*pattern.start, "/*"))
        reject("a program's path must start with / or *; this section is ignored", parser);
    else
        enter_section(parser, pattern);
}

static bool is_relative_log(struct slice key, struct slice value) {
    value = value_unquote(value_trim(value));
    return value_matches(value_trim(key), "log") && value.length > 0 && *value.start != '/' &&
           !value_matches(value, "stderr") && !value_matches(value, "syslog");
}

static void read_setting(struct parser *parser, struct slice line) {
    struct slice key = {line.start, key_length(line)}, value = {NULL, 0};
    if (key.length < line.length)
        value = (struct slice){line.start + key.length + 1, line.length - key.length - 1};
    parser->rejected = false;
    /* Whoever starts a setuid program chooses its working directory. */
    if (is_relative_log(key, value))
        reject("bad value for log: expected stderr, syslog or an absolute path", parser);
    else
        options_set(parser->target, key, value, reject, parser);
    if (!parser->rejected && parser->reader->accept != NULL)
        parser->reader->accept(line, parser->line, parser->reader->context);
}

void config_apply(const struct config_file *file, struct options *target,
                  const struct config_reader *reader) {
    struct parser parser = {reader, target, .line = 1, .applies = true};
    for (const char *next = file->bytes; next < file->bytes + file->length; parser.line++) {
        /* Skip byte order marks on any line, since files get concatenated. */
        while (starts_with(next, byte_order_mark)) next += strlen(byte_order_mark);
        struct slice line = {next, strcspn(next, "\r\n")};
        next += line.length + (starts_with(next + line.length, "\r\n") ? 2 : 1);
        line = without_comment(value_trim(line));
        if (is_meant_as_header(line))
            read_header(&parser, line);
        else if (line.length > 0 && parser.applies)
            read_setting(&parser, line);
    }
}
