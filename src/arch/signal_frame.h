/* Signal actions as the kernel stores them, and the registers of an interrupted system call. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/signal_frame.h"
#endif
