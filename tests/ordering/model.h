/* A model is a few threads that call the library's own code. Both are compiled for ThreadSanitizer,
 * whose runtime checker.c and hooks.c replace, so every access reaches the model checker with the
 * memory order that the source gives it. A data race, a deadlock or a failed CHECK is a fault. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"
#include "search.h"
#include "space/layout.h"

enum { ANY_PREEMPTIONS = 1000 };

struct model {
    const char *name;
    void (*prepare)(void); /* Once, with no checking. Each execution starts from what it leaves. */
    void (*threads[MOST_THREADS])(void);
    void (*conclude)(void); /* After each execution, unless NULL. It sees the latest values. */
    unsigned preemptions;
};

#define MODEL(model_name, ...)                                                                     \
    __attribute__((constructor)) static void add_##model_name(void) {                              \
        model_add((struct model){#model_name, __VA_ARGS__});                                       \
    }
void model_add(struct model model);

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition))
_Noreturn void check_failed(const char *condition);

/* For `prepare`: from here on, `this_thread` is that thread's. */
void model_become(unsigned thread);
/* For `prepare`: a sweep reads this word as the program writes it, which C11 has no rule for. So
 * memset and memcpy write it with a relaxed store, as the processor does. */
void model_allow_races(const void *word);

/* From fakes.c. */
bool signals_are_blocked(void);
/* Takes a block from the thread's shard, and puts at most `more` others in its bin. */
heap_offset take_block(unsigned size_class, size_t more);
