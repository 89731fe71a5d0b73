/* What the fuzz targets share. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"

#define CHECK(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With no room to spare, so that reading past its end is caught. */
static inline char *string_of(const uint8_t *data, size_t size) {
    char *string = strndup((const char *)data, size);
    CHECK(string != NULL);
    return string;
}

/* The targets run in a folder of their own. */
static inline void write_file(const char *path, const uint8_t *data, size_t size) {
    int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    CHECK(ftruncate(descriptor, (off_t)size) == 0);
    close(descriptor);
}
