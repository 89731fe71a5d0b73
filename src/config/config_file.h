/* The syntax of the configuration file, which docs/configuration.md describes. The library and the
 * command both read it through here. */
#pragma once

#include "config/options.h"

#define CONFIG_DEFAULT_PATH SYSCONFDIR "/minesweeper.conf"
#define CONFIG_MOST_BYTES (64 * KIB)

struct config_file {
    const char *path;
    size_t length;
    char bytes[CONFIG_MOST_BYTES + 1];
};

/* Returns NULL, or why the file is refused; a refused file reads as empty. A NULL path stands for
 * the default file, which need not exist. */
const char *config_load(struct config_file *file, const char *path);

/* The callbacks of config_apply. Lines count from 1. */
struct config_reader {
    bool (*section_applies)(struct slice pattern, unsigned line, void *context);
    void (*complain)(const char *problem, unsigned line, void *context);
    /* Optional. Receives each setting that took effect. */
    void (*accept)(struct slice setting, unsigned line, void *context);
    void *context;
    /* Optional. Receives every valid header, even one that is for all programs. */
    void (*begin_section)(struct slice pattern, unsigned line, void *context);
};

/* Whether the pattern is one of those that name every program. */
bool config_is_for_all(struct slice pattern);

/* Sets the options of the sections that apply, in order. A bad line changes nothing. */
void config_apply(const struct config_file *file, struct options *target,
                  const struct config_reader *reader);
