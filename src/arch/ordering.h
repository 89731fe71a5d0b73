/* The one ordering that we take from the processor because C11 has no cheap way to ask for it.
 *
 * cpu_load_after_update(word) is a sequentially consistent load. If the thread has made a
 * sequentially consistent read-modify-write, the two together act as a full fence: every access
 * before the update comes before the load and every access after it.
 *
 * C11 would need a fence between them, which on the path of every free would cost as much again as
 * the update. An architecture that does not give this order must put that fence in its version. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/ordering.h"
#elif defined(__aarch64__)
#include "arch/aarch64/ordering.h"
#endif
