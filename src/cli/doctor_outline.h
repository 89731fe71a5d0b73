/* The valid lines of a configuration file, as lists of sections and their settings. */
#pragma once

#include "config/config_file.h"

struct setting {
    const char *place; /* FILE:LINE */
    const char *text;
    const char *log; /* The value, if this sets the log. Otherwise NULL. */
    bool sets_enabled;
    struct setting *next;
};

struct section {
    const char *place;
    const char *pattern;
    unsigned line;
    bool is_for_all;
    bool opts_in, opts_out; /* By its last `enabled` line. Neither, if it has none. */
    bool may_conflict;      /* It sets an option that another can rule out. */
    struct setting *settings;
    struct section *next;
};

/* The first section holds the lines before any header. Nothing is ever freed. */
const struct section *outline_read(const struct config_file *file,
                                   void (*complain)(const char *place, const char *problem));
