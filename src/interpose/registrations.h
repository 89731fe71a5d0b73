/* The calls that give the kernel a pointer to keep, or that give a poller a new number. */
#pragma once

#include "arch/syscall.h"

typedef long system_call(long number, const long arguments[SYSCALL_ARGUMENTS]);

bool is_registration(long number);
/* Makes such a call through `call`, which follows libc's convention for errors. */
long call_registering(system_call *call, long number, const long arguments[SYSCALL_ARGUMENTS]);
