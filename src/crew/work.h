/* The ranges that one phase of a sweep shares out. The sweeping thread fills the list; then the
 * crew takes from it. It separates "which pages" from "do these pages". */
#pragma once

#include "base/compiler.h"

/* What the listing knew of the pages. All but the first may vanish while the program runs. */
enum work_kind {
    WORK_IN_PLACE,         /* Open heap pages. */
    WORK_ANONYMOUS,        /* Private and readable. */
    WORK_BY_COPY,          /* The same, but another process can truncate their file. */
    WORK_PROTECTED,        /* Private, and not known to be readable. */
    WORK_UNCLASSIFIED,     /* Found by probing. */
    WORK_SHARED_ANONYMOUS, /* Readable. */
    WORK_SHARED_MEMORY,
    WORK_BY_COPY_OPTIONAL, /* In a shared file, which may be a device in disguise. */
    WORK_SECRET,           /* The kernel will not copy them. */
};

struct work_item {
    struct span span; /* A worker moves the start up as it goes. */
    enum work_kind kind;
    uint32_t pages; /* In the span as it was added. */
};

/* What the sweeping thread does between two pieces of a long job, if anything. */
struct attendant {
    void (*attend)(void *context);
    void *context;
};

static inline void work_attend(struct attendant attendant) {
    if (attendant.attend != NULL) attendant.attend(attendant.context);
}

/* Once started, the list holds at least this many items without growing. */
enum { WORK_RESERVED_ITEMS = 1024 };

bool work_start(void);

void work_clear(void);
/* Adds one item. Returns false if the list is full and cannot grow. */
bool work_add_whole(struct span span, enum work_kind kind);
/* Adds the span in pieces of a fair size, moving its start up. Returns false if the list is full
 * and cannot grow: the span is then what is left to add. */
bool work_add(struct span *span, enum work_kind kind);
size_t work_bytes(void);
/* The same, with an allowance for the cache misses at the start of each item. */
size_t work_effort(void);

/* For any thread. NULL when all are taken. */
struct work_item *work_take(void);
/* Offers the same items again. */
void work_rewind(void);
/* Offers the same items again, with those of one kind as long as when they were added. */
void work_restore(enum work_kind kind);
