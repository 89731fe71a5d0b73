/* Registers, stacks and hints: what each architecture supplies in assembly. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/cpu.h"
#endif
