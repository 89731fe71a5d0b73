/* All that we keep for one thread. Each field names the module that owns it, and no other thread
 * reads it. Thread-local storage is a root, so heap locations are kept as offsets. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>

#include "arch/cpu.h"
#include "arch/saving_registers.h"

enum { MOST_CLASSES = 43 };

struct cache_bin {
    uint64_t blocks; /* A copy of the word's `unissued`. */
    struct slab_word *word;
    size_t first_block;   /* The one that the word's lowest bit stands for. */
    uint64_t later_words; /* A bit for each word after this one, set if its blocks are ours too. */
};

struct free_buffer {
    struct batch_entry *next, *end;
    size_t heap_bytes; /* As of the last flush. */
    size_t bytes, unmapped_bytes;
    struct batch *batch, *spares;
};

/* Undoes the filters of a vfork child, which shares this storage. */
struct child_filters {
    struct robust_list_head robust_list;
    _Atomic uint32_t owner; /* The child's thread ID, and later FUTEX_OWNER_DIED. */
    const struct filter_chain *parent_chain;
};

/* Whether the thread fills its large blocks, for each power of two from 64 KiB to 32 MiB. */
enum { FILLED_SIZES = 10 };
struct fill_record {
    uint8_t evidence, blocks;
};

struct announced_call {
    uintptr_t stack; /* An address in the wrapper's frame, or zero if there is no such call. */
    uintptr_t code;  /* An address in the wrapper. */
    long number, first_argument;
    int second_argument; /* Only its lower half, which pins nothing. */
    uint64_t began;
    size_t control_room;
};

/* What a stop's handler leaves for the code that resumes the call. */
struct diversion {
    struct announced_call call;
    uint64_t interrupted, program_mask;
    uintptr_t code, stack;   /* Where the call returns to. */
    bool has_first_argument; /* If not, the one in `call` is at best an announcement's. */
};

struct ended_call {
    uintptr_t code, stack; /* The code is zero if there is no such call. */
    long result, sleeps;
};

enum thread_phase { PHASE_UNKNOWN, PHASE_FREEING, PHASE_ALLOCATING, PHASE_EXITED };

struct thread_state {
    /* The program's registers at its last slow or blocking call, where sweeps find them. */
    struct {
        uintptr_t callee_saved[CALLEE_SAVED_REGISTERS];
        uintptr_t arguments[ARGUMENT_REGISTERS]; /* Of a blocking call, until the next flush. */
    } saved_registers;

    uint64_t allocated_bytes, freed_bytes;  /* runtime: sums of usable sizes, for mallctl. */
    struct free_buffer buffer;              /* quarantine/buffer */
    struct cache_bin bins[MOST_CLASSES];    /* heap/cache */
    uint8_t refill_doublings[MOST_CLASSES]; /* heap/cache */
    uint8_t slabs_created[MOST_CLASSES];    /* heap/slab */
    struct batch *stacks[MOST_CLASSES];     /* heap/direct */

    struct fill_record fill_records[FILLED_SIZES]; /* heap/prefault */
    uint32_t grown_blocks[MOST_CLASSES];           /* runtime/growth */
    uint32_t blocks_to_sample[MOST_CLASSES];       /* diagnose/sampling */
    uint32_t sampling_state;                       /* diagnose/sampling */

    atomic_int *roster_place;           /* stop/roster */
    struct announced_call announced;    /* stop/interruption */
    struct diversion diversion;         /* stop/interruption */
    struct ended_call ended_call;       /* stop/ended_call */
    uintptr_t stack_before_sweep;       /* sweep/sweeper */
    uint64_t mask_outside_gate;         /* os/gate */
    uint64_t mask_before_fork;          /* os/gate */
    const struct filter_chain *filters; /* os/seen_filters */
    struct child_filters child_filters; /* os/seen_filters */

    unsigned closing_modules;        /* interpose/dlclose */
    enum thread_phase phase;         /* runtime/thread */
    unsigned unbuffered_frees;       /* runtime/thread */
    volatile unsigned fork_depth;    /* runtime/fork */
    unsigned known_sweeper;          /* sweep/sweeper */
    unsigned shard;                  /* os/shard */
    unsigned gate_depth, gate_shard; /* os/gate */

    bool starting_up;          /* runtime/runtime */
    volatile bool closes_gate; /* runtime/fork */
    bool fork_interrupts_us;   /* runtime/fork */
    uint8_t fork_preparation;  /* runtime/fork */
    bool holds_stream_list;    /* runtime/fork */
    bool in_sweeper_code;      /* sweep/sweeper */
    uint8_t volunteer_seat;    /* sweep/volunteers */
    bool is_crew;              /* sweep/crew: the sweeper, or a helper. */
    bool noted_shared_pages;   /* registry/shared_pages */
    bool is_in_exec;           /* stop/execs */
    bool has_joined_shard;     /* os/shard */
    bool surveyed_sandbox;     /* os/sandbox */
    bool has_own_descriptors;  /* os/thread */
};

extern THREAD_LOCAL struct thread_state this_thread;

/* Defines `name` as the function `target`, preceded by saving the callee-saved registers. */
#define DEFINE_SAVING_REGISTERS(name, target) CPU_DEFINE_SAVING_REGISTERS(name, target, this_thread)
