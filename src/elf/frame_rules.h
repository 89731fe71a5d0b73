/* Reads a module's unwind tables: where, at one instruction, the caller's registers are. */
#pragma once

#include "arch/registers.h"

enum rule_kind {
    RULE_UNCHANGED,
    RULE_UNKNOWN,
    RULE_SUM,    /* The base plus the offset. */
    RULE_STORED, /* The word at that sum. */
};

/* As a base: the canonical frame address, which is the stack pointer before the call. */
enum { FRAME_ADDRESS = REGISTER_COUNT };

struct rule {
    uint8_t kind, base;
    int32_t offset;
};

struct frame_rules {
    struct rule of[REGISTER_COUNT + 1]; /* Each register, then the frame address. */
    uint8_t return_register;
    bool is_signal_frame;
};

/* False if no table covers the address, or it needs more of DWARF than compilers use. The address
 * itself is not read, so it can be anything. */
bool frame_rules_at(uintptr_t address, struct frame_rules *rules);

/* The whole of the function around the address. Empty if no table covers it, or if the search
 * would need a lock. */
struct span frame_rules_function(uintptr_t address);
