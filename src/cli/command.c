#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "os/file.h"

int failure_status = EXIT_USAGE;

static void *or_exit(void *memory) {
    if (memory != NULL) return memory;
    fputs("minesweeper: out of memory\n", stderr);
    exit(failure_status);
}

void *zeroed_array(size_t count, size_t size) {
    return or_exit(calloc(count, size));
}

void *grown_array(void *array, size_t count, size_t size) {
    bool is_full = count == 0 || is_power_of_two(count);
    return is_full ? or_exit(reallocarray(array, larger(2 * count, 1), size)) : array;
}

static char *format_list(const char *pattern, va_list values) {
    char *result;
    return or_exit(vasprintf(&result, pattern, values) >= 0 ? result : NULL);
}

char *format(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    char *result = format_list(pattern, values);
    va_end(values);
    return result;
}

const char *without_ending(const char *text, const char *ending) {
    size_t length = strlen(text), stem = length - smaller(length, strlen(ending));
    return strcmp(text + stem, ending) == 0 ? format("%.*s", (int)stem, text) : text;
}

char *printable(const char *foreign) {
    struct text text;
    text_clear(&text);
    text_add_escaped(&text, slice_of(foreign));
    return format("%s", text.bytes);
}

static void say(const char *pattern, va_list values) {
    char *sentence = format_list(pattern, values);
    fprintf(stderr, "minesweeper: %s\n", printable(sentence));
    free(sentence);
}

void warn_user(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    say(pattern, values);
    va_end(values);
}

_Noreturn void fail(int status, const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    say(pattern, values);
    va_end(values);
    exit(status);
}

int parse_process_id(const char *text) {
    uint64_t id;
    return parse_number(&text, 10, &id) && *text == '\0' && id <= INT_MAX ? (int)id : 0;
}

bool is_denial(int error) {
    return error == EACCES || error == EPERM;
}

_Noreturn void fail_to_read_process(int id, int error) {
    if (error == ENODATA) fail(failure_status, "process %d has exited, or is the kernel's", id);
    fail(failure_status, "cannot read process %d: %s%s", id, strerror(error),
         is_denial(error) ? "; it takes the rights that a debugger would need" : "");
}

int finish_output(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(failure_status, "cannot write the output: %s", strerror(errno));
    return status;
}

int next_option(int count, char **arguments, const char *letters, const struct option *names,
                const char *help) {
    opterr = 0;
    int option = getopt_long(count, arguments, letters, names, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
    if (option != ':' && option != '?') return option;
    const char *word = arguments[optind - 1];
    if (strncmp(word, "--", 2) != 0) word = format("-%c", optopt);
    fail(failure_status, "%s %s; see minesweeper %s --help",
         option == ':' ? "a value must follow" : "unknown option", word, arguments[0]);
}

void pass_over_option(const char *problem, void *context) {
    (void)problem, (void)context;
}

void pass_over_line(const char *problem, unsigned line, void *context) {
    (void)problem, (void)line, (void)context;
}
