/* Keeps a repeating fault from flooding the log: the first few lines, then one a second. */
#pragma once

#include <stdatomic.h>

#include "os/syscall.h"

struct rate_limit {
    _Atomic uint64_t requests, last_line_ns;
};

static inline bool rate_limit_allows(struct rate_limit *limit) {
    enum { BURST = 5 };
    uint64_t now = os_now_ns(), last = limit->last_line_ns;
    if (limit->requests++ < BURST) {
        limit->last_line_ns = now;
        return true;
    }
    return now >= last + NS_PER_S &&
           atomic_compare_exchange_strong(&limit->last_line_ns, &last, now);
}
