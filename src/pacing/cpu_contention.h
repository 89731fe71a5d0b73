/* Detects whether sweeps take a CPU from the program. If so they should be fewer, and a short one
 * is cheaper on the program thread that triggers it (the caller) than on the sweeper. */
#pragma once

#include "base/compiler.h"

/* For the thread that holds the cycle's lock, with the CPU time that its sweep took, and the part
 * that the caller would be spared. Returns how much of that the program is taken to have lost. */
uint64_t cpu_contention_note_sweep(uint64_t sweep_ns, uint64_t copying_ns, bool in_background);

/* Whether the caller should run the next sweep itself. For any thread. */
bool cpu_contention_favours_caller(void);
/* Sends the next sweep to the sweeper, which measures again. */
void cpu_contention_forget_favour(void);
