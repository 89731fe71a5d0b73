/* Which sections of the configuration file are about a program. */
#pragma once

#include "base/text.h"

/* Either may be empty, if it is not known or not to be trusted. */
struct program_paths {
    const char *invoked;  /* As given to execve: perhaps relative, a link or a script. */
    const char *resolved; /* The executable itself. */
};

bool config_matches(struct slice pattern, struct program_paths program);
