/* Functions that put a pointer in exactly one place. A compiler would leave copies of it behind. */
#pragma once

#include "../preload/support.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Neither leaves the pointer in a register. */
void reveal_at(void *slot, hidden value);
hidden hide_from(const void *slot);

/* Zeroes every register that a call need not preserve. */
void wipe_scratch_registers(void);

/* The arguments are hidden, since one of them may be the pointer. */
struct Call {
    void *function;
    hidden arguments[4];
};

/* Reveals the value in one callee-saved register, sets the flag, and makes the call. Returns what
 * the register holds afterwards. The index wraps around. */
hidden call_holding(const struct Call *call, hidden value, size_t index, volatile int *holding);

struct endless_call {
    void *function;
    long arguments[6]; /* The first two are hidden: they may point to a block. */
    hidden registers[CALLEE_SAVED_REGISTERS];
};

/* Reveals a value in every callee-saved register, and makes a call that must never return. */
void call_with_registers(const struct endless_call *call);

/* Frees the list, which ends with a zero, while `address` is revealed in one callee-saved register.
 * Then wipes the stack that free used, sets the flag, and sleeps for ever without calling libc. */
void free_holding_register(hidden *blocks, hidden address, volatile int *flag);

/* Each reveals the value in one register, sets the first flag, and spins until the second is set.
 */
hidden spin_holding_in_general(hidden value, volatile int *holding, const volatile int *done);
hidden spin_holding_in_vector(hidden value, volatile int *holding, const volatile int *done);

#ifdef __cplusplus
}
#endif
