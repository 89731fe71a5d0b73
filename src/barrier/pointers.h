/* How a program thread marks the candidates that some memory points to. It may be on a small stack
 * or in a signal handler, and it opens no descriptor, which another thread could notice. */
#pragma once

#include "space/shadow.h"

FAST_PATH void pointers_mark_word(uintptr_t word, size_t heap_bytes) {
    heap_offset target = heap_offset_in(word);
    if (target < heap_bytes && unlikely(shadow_is_candidate(target))) shadow_mark(target);
}

void pointers_mark_in_place(const uintptr_t *words, size_t count);

/* Has the kernel copy those of the pages that are resident. Returns false if the range is long, if
 * too many threads are doing this, or if a page that may hold data was not read. */
bool pointers_mark_by_copy(struct span pages);

void pointers_reset_in_child(void);
