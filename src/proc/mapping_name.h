/* What the kernel calls the mapping at an address. */
#pragma once

#include "arch/machine.h"

enum { MAPPING_NAME_CAPACITY = 768 };

struct mapping_name {
    struct span span;
    char text[MAPPING_NAME_CAPACITY]; /* A path, a label such as [stack], or nothing. */
};

/* On failure the span is the address's page, and the name is empty. */
bool mapping_name_at(uintptr_t address, struct mapping_name *name);
/* The running executable, with links resolved. Unlike readlink, every sandbox allows this. */
bool mapping_name_of_program(struct mapping_name *name);
