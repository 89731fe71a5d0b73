/* The system call instruction, and the name by which seccomp knows it. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/syscall.h"
#endif
