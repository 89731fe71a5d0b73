/* What realloc and its jemalloc cousins share. */
#pragma once

#include "base/compiler.h"

/* The pointer is not NULL. On failure the block is untouched and errno is set. */
void *reallocate(void *pointer, size_t request, size_t alignment);

/* Whether the live block now holds the request without having moved. */
bool resize_in_place(void *pointer, size_t request);
