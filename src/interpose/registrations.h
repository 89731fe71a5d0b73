/* The calls that give the kernel a pointer to keep, and those that make a poller. */
#pragma once

#include <time.h>

#include "arch/syscall.h"

typedef long system_call(long number, const long arguments[SYSCALL_ARGUMENTS]);

bool is_registration(long number);
/* Makes such a call through `call`, which follows libc's convention for errors. */
long call_registering(system_call *call, long number, const long arguments[SYSCALL_ARGUMENTS]);

/* Wrappers of libc's functions, which forwarded.c chooses. */
__typeof__(timer_create) registering_timer_create;
__typeof__(timer_delete) registering_timer_delete;
