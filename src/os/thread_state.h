/* All that we keep for one thread. Each field names the module that owns it, and no other thread
 * reads it. Thread-local storage is a root, so heap locations are kept as offsets. */
#pragma once

#include <stdatomic.h>

#include "arch/cpu.h"

enum { MOST_CLASSES = 36 };

struct cache_bin {
    const uint32_t *next, *end;
    size_t window;
};

struct free_buffer {
    uint32_t *next, *end;
    size_t window;
    size_t mapped_bytes, unmapped_bytes;
    struct batch *batch;
};

enum thread_phase { PHASE_UNKNOWN, PHASE_FREEING, PHASE_ALLOCATING, PHASE_EXITED };

struct thread_state {
    /* The program's callee-saved registers at its last slow call, where sweeps find them. */
    uintptr_t saved_registers[CALLEE_SAVED_REGISTERS];

    struct free_buffer buffer;           /* quarantine/buffer */
    struct cache_bin bins[MOST_CLASSES]; /* heap/cache */
    struct batch *batches[MOST_CLASSES]; /* heap/cache */

    enum thread_phase phase;               /* runtime/thread */
    unsigned unbuffered_frees;             /* runtime/thread */
    bool starting_up;                      /* runtime/runtime */
    bool prepared_fork, holds_stream_list; /* runtime/fork */
    bool in_sweeper_code;                  /* sweep/sweeper */
    bool is_crew;                          /* sweep/crew: the sweeper, or a helper. */
    atomic_int *roster_place;              /* stop/roster */
    volatile bool stop_cut_call_short;     /* stop/stop_signal */
    unsigned gate_depth;                   /* os/gate */
    bool surveying_sandbox;                /* os/sandbox */
    bool has_own_descriptors;              /* os/thread */
};

extern THREAD_LOCAL struct thread_state this_thread;

/* Defines `name` as the function `target`, preceded by filling in `saved_registers`. */
#define DEFINE_SAVING_REGISTERS(name, target) CPU_DEFINE_SAVING_REGISTERS(name, target, this_thread)
