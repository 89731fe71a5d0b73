/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "arch/machine.h"

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

extern bool started_under_filter;
/* For a test of what the kernel does: skips it under qemu-user. */
void skip_without_a_kernel(void);

/* The same sequence in every run. */
uint64_t random_word(void);
uint64_t random_below(uint64_t bound);

/* A folder that is removed at exit. */
const char *scratch_folder(void);
/* Writes a file there, with the folders above it. The path lasts until the next call. */
const char *write_file(const char *name, const char *contents);

/* Fresh anonymous pages, none of them touched. */
char *map_pages(size_t count);
struct span span_of_pages(const char *start, size_t count);

/* For what cannot be undone. The first returns the wait status; the second wants success. */
int status_of_child(void (*body)(void));
void in_child(void (*body)(void));

/* Makes the library believe, for good, in a filter with this action for that system call. */
void pretend_filter(long number, uint32_t action);
void forbid(long number);
