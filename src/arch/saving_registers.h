/* Entry points that put the program's registers where sweeps find them. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/saving_registers.h"
#endif
