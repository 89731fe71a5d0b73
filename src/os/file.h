/* Reading text files, mostly in /proc, without allocating. No descriptor outlives its use. */
#pragma once

#include "base/compiler.h"

/* Returns a descriptor, or a negated error number. */
int file_open(const char *path);
void file_close(int descriptor);

/* Receives each line, without its newline. Returns false to stop. */
typedef bool line_visitor(const char *line, void *context);

/* Lines longer than the buffer arrive cut short. Returns false if the file could not be read to
 * its end, or to where the visitor stopped. */
bool file_visit_lines(const char *path, char *buffer, size_t capacity, line_visitor *visit,
                      void *context);

/* Reads the start of a file as a string. Fails if the file is empty. */
bool file_read_start(const char *path, char *buffer, size_t capacity);

/* Reads the decimal number that follows `label` at the start of a line. */
bool file_read_field(const char *path, const char *label, uint64_t *value);

/* Reads digits after any blanks and moves the cursor past them. Fails on none and on overflow. */
bool parse_number(const char **cursor, unsigned base, uint64_t *value);
bool starts_with(const char *text, const char *prefix);
