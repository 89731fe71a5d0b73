/* Registers, stacks and hints: what each architecture supplies in assembly. */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/cpu.h"
#elif defined __aarch64__
#include "arch/aarch64/cpu.h"
#endif
