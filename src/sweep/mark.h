/* Scans the work list, and marks the candidates that it finds pointers to. */
#pragma once

#include "os/reader.h"
#include "os/residency.h"

/* Returns false if a page with data in it could not be read. */
bool mark_work(struct reader *reader, const struct residency *residency, unsigned workers);
