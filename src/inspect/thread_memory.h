/* Which thread an address belongs to, for reports. */
#pragma once

#include "proc/mapping_name.h"

enum thread_part { THREAD_PART_NONE, THREAD_STACK, THREAD_STORAGE, THREAD_SAVED_REGISTERS };

struct thread_memory {
    enum thread_part part;
    int thread_id;
    struct span span; /* Around the address, where the answer is the same. */
};

/* The mapping is the one that holds the address. */
struct thread_memory thread_memory_at(uintptr_t address, const struct mapping_name *mapping);
