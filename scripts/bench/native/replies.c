#include "replies.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "usage.h"

enum { CRLF_BYTES = 2, QUOTED_BYTES = 120 };

static _Noreturn void reject(const char *reply) {
    size_t length = strcspn(reply, "\r\n");
    errx(EXIT_TOOL_FAILED, "the server replied: %.*s",
         length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, reply);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* With its line feed; 0 if the line is incomplete. */
static size_t line_bytes(const char *data, size_t size) {
    const char *end = memchr(data, '\n', size);
    return end ? (size_t)(end - data) + 1 : 0;
}

static size_t if_complete(size_t length, size_t size) {
    return length <= size ? length : 0;
}

/* Simple strings, integers and bulk strings. No command that we send returns an array. */
static size_t parse_resp(const char *data, size_t size) {
    size_t line = line_bytes(data, size);
    if (line == 0 || data[0] == '+' || data[0] == ':') return line;
    if (data[0] != '$') reject(data);
    long value_bytes = strtol(data + 1, NULL, 10);
    return value_bytes < 0 ? line : if_complete(line + value_bytes + CRLF_BYTES, size);
}

static size_t parse_http(const char *data, size_t size) {
    static const char blank_line[] = "\r\n\r\n", length_field[] = "\r\nContent-Length:";
    const char *blank = memmem(data, size, blank_line, strlen(blank_line));
    if (!blank) return 0;
    if (!starts_with(data, "HTTP/1.1 200")) reject(data);
    size_t head_bytes = blank - data + strlen(blank_line);
    const char *field = memmem(data, head_bytes, length_field, strlen(length_field));
    if (!field) errx(EXIT_TOOL_FAILED, "the server's reply has no Content-Length");
    return if_complete(head_bytes + strtoul(field + strlen(length_field), NULL, 10), size);
}

/* STORED, or any number of "VALUE KEY FLAGS BYTES" lines with their values and then END. */
static size_t parse_memcached(const char *data, size_t size) {
    for (size_t parsed = 0; parsed < size;) {
        const char *text = data + parsed;
        size_t line = line_bytes(text, size - parsed);
        if (line == 0) break;
        if (starts_with(text, "STORED\r") || starts_with(text, "END\r")) return parsed + line;
        if (!starts_with(text, "VALUE ")) reject(text);
        parsed += line + strtoul(memrchr(text, ' ', line), NULL, 10) + CRLF_BYTES;
    }
    return 0;
}

/* An ErrorResponse is a list of strings, each led by a letter; M leads the text for people. */
static const char *postgresql_error_text(const char *field, const char *end) {
    for (; field < end; field += strlen(field) + 1)
        if (field[0] == 'M') return field + 1;
    return "an error";
}

/* Messages up to ReadyForQuery. Each has a type byte, then a length that counts itself. */
static size_t parse_postgresql(const char *data, size_t size) {
    enum { READY_FOR_QUERY = 'Z', ERROR_RESPONSE = 'E', HEADER_BYTES = 1 + sizeof(uint32_t) };
    for (size_t parsed = 0; parsed + HEADER_BYTES <= size;) {
        const char *message = data + parsed;
        uint32_t length;
        memcpy(&length, message + 1, sizeof length);
        parsed += 1 + (size_t)ntohl(length);
        if (parsed > size) break;
        if (message[0] == READY_FOR_QUERY) return parsed;
        if (message[0] == ERROR_RESPONSE)
            reject(postgresql_error_text(message + HEADER_BYTES, data + parsed));
    }
    return 0;
}

reply_parser *reply_parser_named(const char *protocol) {
    if (strcmp(protocol, "resp") == 0) return parse_resp;
    if (strcmp(protocol, "http") == 0) return parse_http;
    if (strcmp(protocol, "memcached") == 0) return parse_memcached;
    if (strcmp(protocol, "postgresql") == 0) return parse_postgresql;
    return NULL;
}
