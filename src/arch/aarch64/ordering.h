/* See arch/ordering.h. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

/* The update is no fence by itself, but it ends in a store-release, and Armv8 never lets LDAR pass
 * one of those. A mere acquire would not do: it may be compiled to LDAPR, which can. */
FAST_PATH uint64_t cpu_load_after_update(_Atomic uint64_t *word) {
    return atomic_load(word);
}
