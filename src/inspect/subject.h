/* The process that a report is about. This folder sees it only through these functions, and is
 * linked twice: in the library the subject is the process itself, and in the command it is another
 * process or a core.
 *
 * So `heap` and `description` hold the subject's addresses, which are never dereferenced here, and
 * nothing that is read is trusted. Nothing here allocates. */
#pragma once

#include "arch/registers.h"
#include "base/text.h"
#include "elf/unwind.h"
#include "proc/mapping_name.h"
#include "proc/residency.h"

/* False unless all of it could be read. */
bool subject_read(uintptr_t address, void *buffer, size_t length);

/* Zero if it cannot be read. */
static inline uint64_t subject_word(const void *address) {
    uint64_t word;
    return subject_read((uintptr_t)address, &word, sizeof word) ? word : 0;
}

/* Visits the pages that may hold the program's data. False if some may have been left out. */
bool subject_list_memory(span_visitor *visit, void *context);

/* During that visit, for a page that cannot be read: whether it is only a guard, or has gone. */
bool subject_page_is_empty(uintptr_t page);

int subject_process_id(void);

typedef void thread_visitor(int thread_id, uintptr_t descriptor, void *context);
void subject_list_threads(thread_visitor *visit, void *context);

/* If it knows of none, the span is the address's page and the name is empty. */
void subject_find_mapping(uintptr_t address, struct mapping_name *mapping);

struct variable {
    struct span span; /* Without a name: the stretch around the address that has no symbol. */
    char name[256];
    char file[MAPPING_NAME_CAPACITY];
    uintptr_t bias; /* Subtract this from an address to get what addr2line and nm use. */
};

/* False if the address is in no module. */
bool subject_find_variable(uintptr_t address, struct variable *variable);
/* Adds where the variable at that address is declared, if the subject can tell. */
void subject_add_declaration(uintptr_t address, struct text *line);

bool subject_is_in_module(uintptr_t address);
/* Names an instruction's innermost function, at depth zero, or one that it was inlined into.
 * Returns whether there is another depth. */
bool subject_add_frame(uintptr_t address, size_t depth, struct text *line);
/* Fills in a zeroed backtrace, as far as it can. */
void subject_unwind(const struct registers *registers, struct backtrace *backtrace);

/* Where the report's lines go. */
void report_begin(struct text *line, const char *opening);
void report_send(struct text *line);
