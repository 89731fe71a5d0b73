#pragma once

#include "base/compiler.h"

#define SMALLEST_PAGE_BYTES (4 * KIB)
#define LARGEST_PAGE_BYTES (4 * KIB)
#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define CACHE_LINE_BYTES 64
