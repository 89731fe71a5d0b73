/* Runs a seccomp filter as the kernel would, to learn its verdict without risking the call. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/compiler.h"

/* Returns a SECCOMP_RET_* value. A malformed program kills. */
uint32_t filter_run(const struct sock_filter *program, size_t length,
                    const struct seccomp_data *call);
