/* Saved registers: what each architecture supplies. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/registers.h"
#endif
