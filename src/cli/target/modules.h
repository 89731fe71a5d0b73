/* The target's program and libraries, found from its memory, with their files opened for libdw. A
 * file is used only if it is the one that ran. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/compiler.h"

/* Where else to look. Set these before the first question. Either may be NULL. */
extern struct module_search {
    const char *root;         /* The target's root folder. */
    const char *debug_folder; /* Separate debug files, or unstripped copies. */
} module_search;

struct object_symbol {
    struct span span;
    const char *name;
};

struct declaration {
    uintptr_t address;
    Dwarf_Die entry;
};

struct source_line {
    const char *file;
    int line;
};

struct source_frame {
    const char *function;
    struct source_line place;
    bool is_inlined; /* Into the frame at the next depth. */
};

struct code_answer {
    uintptr_t address;
    struct source_frame *frames; /* Innermost first. */
    size_t count;
};

enum { MOST_GAPS = 4 };

struct module {
    /* Whole pages between segments. In the program and the loader, other mappings may lie there. */
    struct span gaps[MOST_GAPS];
    struct span span;
    uintptr_t bias;
    const char *path;
    Dwfl_Module *debug; /* NULL if no matching file was found. */
    bool is_unverified; /* It has no build ID, so the file may only look like the one that ran. */

    /* What cli/target/names.h has looked up, since a report asks the same again and again. */
    struct object_symbol *objects; /* In address order. */
    struct declaration *declarations;
    struct code_answer *answers;
    size_t object_count, declaration_count, answer_count;
    bool has_listed_objects, has_listed_declarations;
};

/* NULL if the address is in none. */
struct module *module_at(uintptr_t address);
Dwfl *modules_session(void);
void modules_close(void);
