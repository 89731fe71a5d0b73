/* Sweeps read the heap in place, so they must hear of it before a heap page stops being readable.
 * Nor may such a change, or one to what a fork or a core dump copies, reach a block's next owner.
 */
#pragma once

#include "base/compiler.h"

/* For any system call, with its first three arguments. */
void protection_before_call(long number, uintptr_t address, size_t length, long how);
