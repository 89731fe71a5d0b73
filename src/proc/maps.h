/* Lists the process's mappings, from any of three sources. Each reports every mapping that lasts
 * through the call. */
#pragma once

#include "arch/machine.h"

enum mapping_kind {
    MAPPING_ANONYMOUS,
    MAPPING_PRIVATE_FILE,
    MAPPING_SHARED_MEMORY, /* Anonymous, System V, POSIX or memfd. */
    MAPPING_SHARED_FILE,
    MAPPING_SECRET,  /* memfd_secret's, which is always shared. */
    MAPPING_DEVICE,  /* Reading may have effects. Includes the kernel's own pages. */
    MAPPING_UNKNOWN, /* Found by probing. */
};

struct mapping {
    struct span span;
    enum mapping_kind kind;
    bool readable, writable;
    bool unwritten;      /* Known to be private, with no page of its own. */
    bool may_be_swapped; /* Only MAPS_DETAILED can rule this out. */
    bool is_on_disk;     /* Its file system has a block device, so it is not tmpfs. */
    bool has_no_file;    /* None that a process could open, and so truncate. */
    bool has_path;       /* Its file may belong to another user. */
    bool may_be_huge;    /* It could be hugetlb memory, by its kind and its alignment. */
    bool is_huge;        /* Only MAPS_DETAILED can tell. */
    bool is_in_module;   /* Its file is the last one that was listed with code in it. */
};

static inline bool mapping_is_shared(const struct mapping *mapping) {
    return mapping->kind == MAPPING_SHARED_MEMORY || mapping->kind == MAPPING_SHARED_FILE ||
           mapping->kind == MAPPING_SECRET;
}

/* Whether the process can have stored anything in it, now or under an earlier protection. */
static inline bool mapping_may_be_written(const struct mapping *mapping) {
    return !mapping->unwritten && (mapping->kind != MAPPING_SHARED_FILE || mapping->writable);
}

enum maps_source {
    MAPS_BRIEF,    /* /proc's maps. */
    MAPS_DETAILED, /* /proc's smaps, which walks the page tables. */
    MAPS_PROBED,   /* Needs no /proc and no descriptor; runs of mappings arrive as one. */
};

typedef void mapping_visitor(const struct mapping *mapping, void *context);

/* Returns false if the list may be incomplete. Needs over 8 KiB of stack. */
bool maps_list(enum maps_source source, mapping_visitor *visit, void *context);
bool maps_list_file(const char *path, mapping_visitor *visit, void *context);
bool maps_probe(mapping_visitor *visit, void *context);
bool maps_can_be_opened(void);

/* The kernel adds this to the name of a file that has been removed. */
#define MAPS_DELETED_MARK " (deleted)"

struct maps_line {
    struct mapping mapping;
    uint64_t file_offset, inode;
    bool executable;
    const char *name; /* Points into the parsed line. */
};

bool maps_parse_line(const char *line, struct maps_line *parsed);
