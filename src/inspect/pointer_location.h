/* Says what an address is part of, in the terms that a programmer knows it by. */
#pragma once

#include "inspect/blocks.h"
#include "inspect/pointers.h"
#include "inspect/records.h"
#include "inspect/subject.h"
#include "inspect/thread_memory.h"

enum pointer_location_kind {
    LOCATION_MODULE,
    LOCATION_HEAP,
    LOCATION_THREAD,
    LOCATION_MAPPING,
    LOCATION_KERNEL,
    LOCATION_KINDS
};

struct pointer_location {
    enum pointer_location_kind kind;
    struct span span; /* The addresses for which the answer is the same. */

    struct variable variable;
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
