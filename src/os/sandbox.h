/* What seccomp lets us do. Trying a call can kill the process, so we never try: a filter that the
 * program installs is copied and consulted, and under one that we could not see we keep to the
 * calls that nearly any program makes. A filter binds only some threads, but we obey every filter
 * in every thread. */
#pragma once

#include <linux/filter.h>

#include "os/syscall.h"

bool sandbox_permits(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* Whether pthread_create, and the thread's exit, are safe. */
bool sandbox_permits_threads(void);

/* Looks for unseen filters: those that were inherited, or not installed through our wrappers.
 * sandbox_permits does so too, the first time that it is asked about an uncommon call. */
void sandbox_survey(void);
bool sandbox_has_unseen_filter(void);
/* The user vouches that unseen filters refuse calls rather than kill. */
void sandbox_trust_unseen_filters(void);

/* Call these one at a time, and only after the kernel has accepted the program's request. */
void sandbox_add_filter(const struct sock_fprog *filter);
void sandbox_enter_strict_mode(void);
