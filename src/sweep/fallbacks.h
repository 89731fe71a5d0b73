/* The `fallbacks` counter. A sweep reports what it did without. Before the first, and when the
 * process confines itself, a forecast stands in, since the next sweep may be hours away.
 *
 * A forecast makes only basic calls, but for one that seccomp=trust allows. It says nothing under a
 * filter that binds only the caller. */
#pragma once

#include "base/compiler.h"

/* Sets the flags in `judged` to their values in `found`, and leaves the others. */
void fallbacks_publish(uint64_t judged, uint64_t found);

/* Makes no system call in a process that nothing confines. */
void fallbacks_forecast_at_start(void);
/* With sweeps suspended, and not in a vfork child, whose counters are its parent's. */
void fallbacks_forecast(void);
/* The program has made a thread, which shows that an unseen filter allows ours. */
void fallbacks_note_program_thread(void);
