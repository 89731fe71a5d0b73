/* How jemalloc gets and gives back memory for our arenas. */
#pragma once

#include <jemalloc/jemalloc.h>

#include "base/compiler.h"

/* jemalloc's own records, in a store that sweeps skip. */
extern extent_hooks_t metadata_hooks;
/* Heap pages that are opened when jemalloc commits them. */
extern extent_hooks_t eager_hooks;
/* The same, perhaps on huge pages. With reuse=yes, every allocation must be aligned to a frame. */
extern extent_hooks_t slab_hooks;
/* Heap pages that stay sealed until we open them. */
extern extent_hooks_t lazy_hooks;
