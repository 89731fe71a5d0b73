/* What must hold of the options, wherever they came from. */
#pragma once

#include "config/option_table.h"
#include "config/options.h"
#include "fuzz.h"

static inline void check_complaint(const char *problem, void *context) {
    (void)context;
    CHECK(*problem != '\0');
    for (; *problem != '\0'; problem++) CHECK((unsigned char)*problem >= ' ');
}

static inline void check_options(const struct options *parsed) {
    for (const struct option_row *row = option_table; row < option_table + option_table_rows;
         row++) {
        const void *field = (const char *)parsed + row->offset;
        if (row->type == OPTION_LOG) {
            CHECK(strnlen(field, LOG_PATH_CAPACITY) - 1 < LOG_PATH_CAPACITY - 1);
            continue;
        }
        uint64_t value = *(const uint64_t *)field, most = row->most;
        if (row->type == OPTION_SWITCH) most = 1;
        for (const char *letter = row->expected; row->type == OPTION_CHOICE && *letter; letter++)
            most += *letter == '|';
        CHECK(value >= row->least && value <= most);
    }
}
