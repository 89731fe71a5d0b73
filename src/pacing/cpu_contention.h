/* Whether sweeps have a CPU to themselves. If not, their time comes out of the program's, and they
 * should be fewer; a short one is then also cheaper on the program's thread than on another. */
#pragma once

#include "base/compiler.h"

/* For the thread that holds the cycle's lock, with the CPU time that its sweep took. */
void cpu_contention_note_sweep(uint64_t sweep_ns, bool in_background);
bool cpu_contention_is_felt(void);

/* For any thread. */
bool cpu_contention_favours_caller(void);
/* Sends the next sweep to the sweeper, which measures again. */
void cpu_contention_forget_favour(void);
