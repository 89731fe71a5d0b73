/* Reads option values as people write them. Each parser rejects anything left over. */
#pragma once

#include "base/text.h"

/* Percentages are kept in these units, so that 7.5% is a whole number. */
enum { WHOLE_IN_BASIS_POINTS = 10000 };

struct slice value_trim(struct slice text);
struct slice value_unquote(struct slice text);
/* Ignores letter case, and takes '-', '_' and ' ' for one another. */
bool value_matches(struct slice text, const char *word);

bool value_parse_switch(struct slice text, uint64_t *value);
bool value_parse_count(struct slice text, uint64_t *value);
/* 64M, 64 MiB, 1.5g, 4096. Units are powers of 1024. */
bool value_parse_size(struct slice text, uint64_t *value);
/* 20%, 20, 7.5 %; below one and with no sign, a fraction: 0.2. */
bool value_parse_percentage(struct slice text, uint64_t *basis_points);
