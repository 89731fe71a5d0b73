/* The subject of `pins` and `explain`: a running process or a core, behind one reader. There is one
 * at a time. Opening either fails with a message. */
#pragma once

#include "inspect/subject.h"
#include "minesweeper.h"

struct target_mapping {
    struct span span;
    uint64_t file_offset;
    const char *name;       /* A path, a label such as [stack], or nothing. */
    bool may_hold_data;     /* A private and writable part of a file. */
    bool is_unsafe_to_read; /* Reading could have an effect, or make the target allocate a page. */
};

struct target_thread {
    int id;
    uintptr_t descriptor;
};

/* What differs between a process and a core. */
struct target_source {
    bool (*read)(uintptr_t address, void *buffer, size_t length);
    bool (*list_memory)(span_visitor *visit, void *context);
    void (*close)(void);
};

extern struct target {
    const struct target_source *source;
    const char *title; /* For messages, such as "process 7". */
    int id;
    bool is_running;
    const char *proc_folder; /* NULL for a core. */

    struct target_mapping *mappings; /* If two hold an address, the first says more. */
    struct target_thread *threads;
    size_t mapping_count, thread_count;

    /* Of a core's first thread, which is the one that got the signal. */
    siginfo_t signal;
    struct registers registers;

    /* From target_find_library. */
    const char *version;
    const uint64_t *sweeps; /* The target's address of its count of complete sweeps. */
} target;

void target_open_process(int id);
/* "-" is the standard input. */
void target_open_core(const char *path);
void target_close(void);

void target_add_mapping(struct target_mapping mapping);
void target_add_thread(struct target_thread thread);
/* NULL if there is none. */
const struct target_mapping *target_mapping_at(uintptr_t address);

/* Sets up `heap` and `description`. Returns false if the library does not protect the target. */
bool target_find_library(void);
/* Drops the copies of the tables, so that a running process is read afresh. */
void target_refresh(void);
