/* Shell patterns, without fnmatch, which may allocate and needs a locale. */
#pragma once

#include "base/text.h"

/* Knows ?, [a-z], [!a-z], and a * that also matches slashes. */
bool glob_matches(struct slice pattern, const char *text);
bool glob_is_literal(struct slice pattern);
