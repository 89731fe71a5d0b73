/* The system call instruction, and the name by which seccomp knows it. */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/syscall.h"
#elif defined __aarch64__
#include "arch/aarch64/syscall.h"
#endif
