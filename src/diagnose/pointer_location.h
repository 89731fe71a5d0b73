/* Says what an address is part of, in the terms that a programmer knows it by.
 * Takes the loader's lock. */
#pragma once

#include "base/text.h"
#include "diagnose/survey.h"
#include "diagnose/thread_memory.h"
#include "diagnose/traces.h"
#include "elf/symbols.h"

enum pointer_location_kind {
    LOCATION_MODULE,
    LOCATION_HEAP,
    LOCATION_THREAD,
    LOCATION_MAPPING,
    LOCATION_KERNEL
};

/* Stands for the place of a pointer that the kernel keeps for the program. */
#define ADDRESS_IN_KERNEL ADDRESS_SPACE_END

struct pointer_location {
    enum pointer_location_kind kind;
    struct span span; /* The addresses for which the answer is the same. */

    struct loaded_module module;
    struct symbol symbol;
    struct block_extent block;
    trace_id allocated;
    struct mapping_name mapping;
    struct thread_memory thread;
};

/* `location` must be zeroed, or hold the previous answer, which is reused if it applies. */
void pointer_location_find(struct pointer_location *location, uintptr_t address);

/* Equal for addresses that belong in one group, among locations of one kind. */
uint64_t pointer_location_identity(const struct pointer_location *location, uintptr_t address);

/* Names what the address's group is in, such as "the stack of thread 7". */
void pointer_location_describe(const struct pointer_location *location, uintptr_t address,
                               struct text *line);
/* Names one address within its group, such as "byte 8 of the block at 0x...". */
void pointer_location_locate(const struct pointer_location *location, uintptr_t address,
                             struct text *line);
