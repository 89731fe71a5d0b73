/* The one definition of every option. */
#pragma once

#include "base/compiler.h"

enum option_type {
    OPTION_SWITCH,
    OPTION_CHOICE,
    OPTION_COUNT,
    OPTION_SIZE,
    OPTION_PERCENT,
    OPTION_LOG
};

struct option_row {
    const char *name;
    size_t offset;
    enum option_type type;
    const char *initial;
    const char *paper;    /* The value under policy=paper, if that differs. */
    const char *expected; /* For a choice, the values in the order of their enum, between '|'. */
    uint64_t least, most; /* For numbers. A size with no upper bound can be "off". */
};

extern const struct option_row option_table[];
extern const size_t option_table_rows;
