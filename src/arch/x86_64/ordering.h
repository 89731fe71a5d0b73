/* See arch/ordering.h. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

/* The update is a locked instruction, which is a full fence by itself. */
FAST_PATH uint64_t cpu_load_after_update(_Atomic uint64_t *word) {
    return atomic_load(word);
}
