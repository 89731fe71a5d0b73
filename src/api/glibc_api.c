/* glibc's tuning and statistics calls, answered for our heap. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>

#include "api/own_names.h"
#include "pacing/pacing.h"
#include "runtime/bypass.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
#include "telemetry/counters.h"

int own_malloc_trim(size_t padding) {
    if (bypass_is_on()) return NEXT_DEFINITION(malloc_trim)(padding);
    if (!runtime_ensure()) return 0;
    int saved_errno = errno;
    thread_settle_counters();
    uint64_t backlog = counter_get(quarantined_bytes) - counter_get(pinned_bytes);
    /* Some programs trim after every request. */
    bool worthwhile = pacing_wants_trim_sweep(backlog);
    if (worthwhile) sweeper_flush_and_sweep();
    thread_trim();
    errno = saved_errno;
    return worthwhile;
}

EXPORT int malloc_trim(size_t padding) {
    return own_malloc_trim(padding);
}

/* None of glibc's parameters applies, and programs treat a refusal as an error. */
EXPORT int mallopt(int parameter, int value) {
    return bypass_is_on() ? NEXT_DEFINITION(mallopt)(parameter, value) : 1;
}

EXPORT struct mallinfo2 mallinfo2(void) {
    if (bypass_is_on()) return NEXT_DEFINITION(mallinfo2)();
    thread_settle_counters();
    size_t in_use = counter_get(heap_bytes), quarantined = counter_get(quarantined_bytes);
    return (struct mallinfo2){
        .arena = in_use + quarantined, .uordblks = in_use, .fordblks = quarantined};
}

EXPORT struct mallinfo mallinfo(void) {
    struct mallinfo2 wide = mallinfo2();
    return (struct mallinfo){.arena = (int)smaller(wide.arena, INT_MAX),
                             .uordblks = (int)smaller(wide.uordblks, INT_MAX),
                             .fordblks = (int)smaller(wide.fordblks, INT_MAX)};
}

EXPORT int malloc_info(int flags, FILE *stream) {
    if (bypass_is_on()) return NEXT_DEFINITION(malloc_info)(flags, stream);
    if (flags != 0) return EINVAL;
    struct mallinfo2 now = mallinfo2();
    int written = fprintf(stream,
                          "<malloc version=\"1\">\n"
                          "<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
                          "<system type=\"current\" size=\"%zu\"/>\n"
                          "<minesweeper sweeps=\"%" PRIu64 "\" pinned=\"%" PRIu64 "\"/>\n"
                          "</malloc>\n",
                          now.fordblks, now.arena, counter_get(sweeps), counter_get(pinned_bytes));
    return written < 0 ? -1 : 0;
}

EXPORT void malloc_stats(void) {
    thread_settle_counters();
    bypass_is_on() ? NEXT_DEFINITION(malloc_stats)() : counters_report();
}
