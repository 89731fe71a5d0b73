/* Entry points that put the program's registers where sweeps find them. */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/saving_registers.h"
#elif defined __aarch64__
#include "arch/aarch64/saving_registers.h"
#endif
