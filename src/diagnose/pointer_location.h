/* Says what an address is part of, in the terms that a programmer knows it by.
 * Takes the loader's lock. */
#pragma once

#include "base/text.h"
#include "diagnose/survey.h"
#include "diagnose/thread_memory.h"
#include "diagnose/traces.h"
#include "elf/symbols.h"

enum pointer_location_kind { LOCATION_MODULE, LOCATION_HEAP, LOCATION_THREAD, LOCATION_MAPPING };

struct pointer_location {
    enum pointer_location_kind kind;
    struct span span; /* Where the answer is the same, so that neighbours need not ask again. */

    struct loaded_module module;
    struct symbol symbol;
    struct block_extent block;
    trace_id allocated;
    struct mapping_name mapping;
    struct thread_memory thread;
};

/* Starts from a zeroed holder, or from the last answer. */
void pointer_location_find(struct pointer_location *holder, uintptr_t address);

/* Equal for addresses that belong in one group, among holders of one kind. */
uint64_t pointer_location_identity(const struct pointer_location *holder, uintptr_t address);

/* What the whole group lives in, and where in that one address is. */
void pointer_location_describe(const struct pointer_location *holder, uintptr_t address,
                               struct text *line);
void pointer_location_locate(const struct pointer_location *holder, uintptr_t address,
                             struct text *line);
