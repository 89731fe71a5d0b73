/* Reads the state of another process's library, as a debugger would, without stopping it.
 * Whatever the process holds is untrusted. */
#pragma once

#include "base/compiler.h"
#include "minesweeper.h"

struct process {
    int id;
    const char *name, *executable;
    const char *version; /* NULL if the library is not loaded. */
    /* Why it is unprotected: a keyword for programs, a sentence for people. Otherwise NULL. */
    const char *reason, *explanation;
    struct minesweeper_counters counters;
    bool has_barrier; /* False for the first releases, whose default mode promises less. */
};

enum search_depth {
    SEARCH_ALWAYS,
    /* Leaves the memory unread unless a mapped file is named like the library or jemalloc. */
    SEARCH_IF_LIKELY,
};

/* Returns 0 or an error number: ESRCH if there is no such process, ENODATA if it has no memory. */
int process_read(int id, enum search_depth depth, struct process *process);

static inline bool process_is_protected(const struct process *process) {
    return process->reason == NULL;
}
