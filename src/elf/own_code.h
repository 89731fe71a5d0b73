/* Where our own instructions lie. */
#pragma once

#include "base/compiler.h"

/* The linker's names for the two ends. */
extern HIDDEN const char __ehdr_start[], __etext[];

static inline struct span own_code(void) {
    return (struct span){(uintptr_t)__ehdr_start, (uintptr_t)__etext};
}
