/* Names for addresses, for reports. Symbols come from the module's file, which unlike its memory
 * also lists static functions and variables. Takes the loader's lock, so never for a sweep. */
#pragma once

#include <link.h>

#include "proc/mapping_name.h"

struct loaded_module {
    uintptr_t bias; /* Subtract this from an address to get what addr2line and nm use. */
    struct span segment;
    const Elf64_Phdr *headers;
    size_t header_count;
    struct mapping_name file;
};

struct symbol {
    struct span span; /* Without a name: the stretch around the address that has no symbol. */
    char name[160];
};

bool symbols_find_module(uintptr_t address, struct loaded_module *module);
void symbols_find(const struct loaded_module *module, uintptr_t address, struct symbol *symbol);
