/* What seccomp lets us do. Trying a call can kill the process, so we never try: a filter that the
 * program installs is copied and consulted, and under one that we could not see we keep to the
 * calls that nearly any program makes. Filters bind single threads; we obey all of them in all. */
#pragma once

#include <linux/filter.h>

#include "os/syscall.h"

bool sandbox_permits(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* Whether pthread_create, and the thread's exit, are safe. */
bool sandbox_permits_threads(void);

/* Looks for filters that did not pass through us. The first call beyond the basic ones does too. */
void sandbox_survey(void);
bool sandbox_has_unseen_filter(void);
/* The user vouches that unseen filters refuse calls rather than kill. */
void sandbox_trust_unseen_filters(void);

/* The caller serialises these, and has seen the kernel accept the filter. */
void sandbox_add_filter(const struct sock_fprog *filter);
void sandbox_enter_strict_mode(void);
