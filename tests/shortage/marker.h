/* How the workload tells fail_calls where it is: by arguments that getppid ignores. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#define MARKER_CALL SYS_getppid
#define MARKER_KEY 0x6d61726bUL

enum phase { PHASE_STARTING, PHASE_WORKING, PHASE_RECOVERING };

static inline void announce_phase(enum phase phase) {
    syscall(MARKER_CALL, MARKER_KEY, (unsigned long)phase);
}
