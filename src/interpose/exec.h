/* No stop may begin during an exec. */
#pragma once

#include "base/compiler.h"

/* Pass the first one's result to the second, which is reached only if the exec fails. */
bool exec_begin(void);
void exec_end(bool began);
