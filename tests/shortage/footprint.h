/* Reads and limits the size of this process, without allocating. */
#pragma once

#include "preload/support.h"

/* A size from /proc/self/status, such as "VmRSS". */
size_t status_bytes(const char *field);

/* Leaves `room` bytes for growth under the limit named "as" or "data". */
void limit_growth(const char *limit, size_t room);
void lift_limit(void);

/* The scenario's argument at this index, as a number. */
size_t number_argument(int index);
