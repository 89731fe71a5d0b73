/* All that depends on the processor. A compiler would leave copies of the pointer behind. */
#pragma once

#include "../preload/support.h"

enum { LAST_CALLEE_SAVED = 5 };

/* The arguments are hidden, since one of them may be the cargo. */
struct Call {
    void *function;
    hidden arguments[4];
};

extern "C" {
/* Neither leaves the pointer in a register. */
void reveal_at(void *slot, hidden value);
hidden hide_from(const void *slot);

/* Reveals the value in one callee-saved register, sets the flag, and makes the call. Returns what
 * the register holds afterwards. The index wraps around. */
hidden call_holding(const Call *call, hidden value, size_t index, volatile int *holding);

/* Each reveals the value in one register, sets the first flag, and spins until the second is set.
 */
hidden spin_holding_in_general(hidden value, volatile int *holding, const volatile int *done);
hidden spin_holding_in_vector(hidden value, volatile int *holding, const volatile int *done);
}

void wipe_scratch_registers();
