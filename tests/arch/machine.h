/* The constants that differ between processors. The other headers of this folder declare functions
 * that each processor's folder defines. */
#pragma once

#ifdef __aarch64__
#include "aarch64/machine.h"
#else
#include "x86_64/machine.h"
#endif
