/* Puts off signal handlers during work that the child of a fork in a handler could not finish.
 *
 * That is done only for a program with one thread. glibc makes no promise to others, and among
 * threads a blocked signal can deadlock a garbage collector that suspends them by signal. */
#pragma once

#include "base/compiler.h"

/* No real mask is full, since SIGKILL cannot be blocked. */
#define NOT_DEFERRED UINT64_MAX

/* Call when the program sets a signal's action. */
void deferral_note_handler(void);
bool deferral_is_needed(void);

/* Pass the first one's result, which may be NOT_DEFERRED, to the second. */
uint64_t deferral_begin(void);
void deferral_end(uint64_t mask);
