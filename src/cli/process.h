/* Reads the state of another process's library, as a debugger would, without stopping it.
 * Whatever the process holds is untrusted. */
#pragma once

#include "base/compiler.h"
#include "cli/process_unit.h"
#include "minesweeper.h"

struct process_option {
    const char *name, *value;
    bool is_default;
};

struct process {
    int id;
    const char *name, *executable;
    struct process_unit place;
    const char *version; /* A plain word, or NULL if the library is not loaded. */
    bool library_replaced;
    /* Each list ends in NULL, and is itself NULL if the library does not publish it. */
    const struct process_option *options;
    const char *const *messages;
    /* Why it is unprotected: a keyword for programs, a sentence for people. Otherwise NULL. */
    const char *reason, *explanation;
    struct minesweeper_counters counters;
    bool has_barrier; /* False for the first releases, whose default mode promises less. */
};

/* Every keyword that `reason` can be. Ends in NULL. */
extern const char *const process_reasons[];

enum search_depth {
    SEARCH_ALWAYS,
    /* Leaves the memory unread unless a mapped file is named like the library or jemalloc. */
    SEARCH_IF_LIKELY,
};

/* Returns 0 or an error number: ESRCH if there is no such process, ENODATA if it has no memory. */
int process_read(int id, enum search_depth depth, struct process *process);

/* A copy with '?' for all but visible ASCII, and never empty. It stays one column of a table, and
 * two that differ are still different as the labels of a metric. */
const char *plain_word(const char *foreign);

static inline bool process_is_protected(const struct process *process) {
    return process->reason == NULL;
}
