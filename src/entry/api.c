/* minesweeper.h */
#include <errno.h>
#include <string.h>

#include "entry/runtime.h"
#include "entry/thread.h"
#include "os/cpu.h"
#include "support/counters.h"

__attribute__((used)) static int sweep_and_wait(void) {
    if (!runtime_ensure() || counter_get(protection) == MINESWEEPER_PROTECTION_OFF) return -1;
    int saved_errno = errno;
    bool complete = thread_flush_and_sweep();
    errno = saved_errno;
    return complete ? 0 : -1;
}

DEFINE_SAVING_REGISTERS(minesweeper_sweep, sweep_and_wait);

EXPORT void minesweeper_read_counters(struct minesweeper_counters *result, size_t size) {
    struct minesweeper_counters known;
    counters_read(&known);
    memset(result, 0, size);
    memcpy(result, &known, smaller(size, sizeof known));
}

EXPORT const char *minesweeper_version(void) {
    return PACKAGE_VERSION;
}
