/* Notes the heap pages whose protection, or fate in a fork or core dump, the program changes.
 * Sweeps must not read such a page in place, and its next owner must not inherit the change. */
#pragma once

#include "base/compiler.h"

/* For any system call, with its first three arguments. */
void protection_before_call(long number, uintptr_t address, size_t length, long how);
