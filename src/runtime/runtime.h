/* Start-up. It happens at the first call that needs it, which may be long before our constructor.
 */
#pragma once

#include <stdatomic.h>

#include "config/options.h"
#include "minesweeper.h"

enum runtime_state { RUNTIME_NEW, RUNTIME_READY, RUNTIME_BYPASSED };

extern HIDDEN _Atomic enum runtime_state runtime_state;

bool runtime_start(void);

/* False with enabled=no or a sanitizer, and in a call made from inside the start-up itself. */
static inline bool runtime_ensure(void) {
    return likely(runtime_state == RUNTIME_READY) || runtime_start();
}

static inline bool stops_happen(void) {
    return options.needs_stops && runtime_state == RUNTIME_READY;
}

/* Whether the program's calls to malloc arrive here first. */
bool runtime_owns_malloc(void);

/* The definition that ours hides. Looked up once. */
#define NEXT_DEFINITION(name)                                                                      \
    __extension__({                                                                                \
        static void *_Atomic cached;                                                               \
        void *found = cached;                                                                      \
        if (found == NULL) cached = found = runtime_next_symbol(#name);                            \
        (__typeof__(name) *)found;                                                                 \
    })
void *runtime_next_symbol(const char *name);
