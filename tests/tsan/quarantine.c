/* Every freed block becomes a candidate once, and the sweep sees what was written before the free.
 */
#include "os/shard.h"
#include "pacing/pacing.h"
#include "quarantine/buffer.h"
#include "quarantine/list.h"
#include "space/shadow.h"
#include "space/size_class.h"
#include "support.h"
#include "telemetry/counters.h"

/* The freers that join no shard share the first. */
enum { FREERS = 8, JOINERS = 4, BLOCKS = 100000 };

static atomic_uint freers_done;

static volatile char *contents(size_t index) {
    return heap_pointer(index * GRANULE_BYTES);
}

static void free_blocks(unsigned thread) {
    for (size_t index = thread; index < BLOCKS; index += FREERS) {
        /* At different times, so that sweeps meet new shards. */
        if (thread < JOINERS && index / FREERS == thread * 1000) shard_join();
        /* Short batches are merged, and full ones are linked. */
        if (!buffer_accepts(index * GRANULE_BYTES) || (thread % 2 && index % 7 == 0)) {
            buffer_flush();
            pacing_urgency();
        }
        *contents(index) = 1;
        buffer_add(index * GRANULE_BYTES, GRANULE_BYTES);
    }
    buffer_close();
    if (is_control) *contents(thread) = 1;
    atomic_fetch_add_explicit(&freers_done, 1, memory_order_relaxed);
}

static void sweep_until_done(void) {
    for (bool last = false; !last;) {
        last = load_relaxed(&freers_done) == FREERS;
        quarantine_lock_in();
        pacing_end_sweep((struct sweep_cost){0});
        for (size_t index = 0; index < BLOCKS; index++) {
            bool is_candidate = shadow_is_candidate(index * GRANULE_BYTES);
            CHECK(is_candidate ? *contents(index) == 1 : !last);
        }
    }
}

static void take_part(unsigned thread) {
    thread < FREERS ? free_blocks(thread) : sweep_until_done();
}

void run_test(void) {
    for (size_t page = 0; page <= BLOCKS / GRANULES_PER_PAGE; page++)
        heap.page_class[page] = FIRST_CLASS;
    run_threads(FREERS + 1, take_part);
    CHECK(counter_get(quarantined_bytes) == BLOCKS * GRANULE_BYTES);
    CHECK(quarantine_backlog().mapped_bytes == 0);
    CHECK(shards_in_use() == JOINERS);
}
