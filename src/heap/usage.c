#include "heap/usage.h"

#include "os/shard.h"
#include "telemetry/counters.h"

/* Counted in the totals, and not yet taken. */
static struct { _Alignas(CACHE_LINE_BYTES) _Atomic ptrdiff_t bytes; } credits[SHARD_COUNT];

static struct {
    _Alignas(CACHE_LINE_BYTES) _Atomic ptrdiff_t taken;
    _Atomic size_t stock, small_demand, large_demand;
} totals;

static void count_taken(ptrdiff_t bytes) {
    counter_add(heap_bytes, bytes);
    atomic_fetch_add_explicit(&totals.taken, bytes, memory_order_relaxed);
}

void usage_take(size_t bytes) {
    ptrdiff_t slack = (ptrdiff_t)shard_slack_bytes(), wanted = (ptrdiff_t)bytes;
    _Atomic ptrdiff_t *credit = &credits[shard_own()].bytes;
    for (ptrdiff_t left = load_relaxed(credit); left >= wanted;)
        if (atomic_compare_exchange_weak(credit, &left, left - wanted)) return;
    count_taken(wanted + slack);
    if (slack != 0) atomic_fetch_add(credit, slack);
}

void usage_put_back(size_t bytes) {
    if (bytes != 0) count_taken(-(ptrdiff_t)bytes);
}

void usage_settle(void) {
    for (unsigned shard = 0; shard < shards_in_use(); shard++)
        if (load_relaxed(&credits[shard].bytes) != 0)
            count_taken(-atomic_exchange(&credits[shard].bytes, 0));
}

void usage_note_small_demand(size_t bytes) {
    totals.small_demand += bytes;
}

void usage_note_large_demand(size_t bytes) {
    totals.large_demand += bytes;
}

void usage_note_release(size_t bytes) {
    totals.stock += bytes;
}

struct usage usage_now(void) {
    ptrdiff_t net = load_relaxed(&totals.taken);
    size_t taken = net > 0 ? net : 0, stock = load_relaxed(&totals.stock);
    size_t small_demand = load_relaxed(&totals.small_demand);
    size_t from_stock = taken - smaller(taken, small_demand);
    return (struct usage){stock - smaller(stock, from_stock), taken,
                          small_demand + load_relaxed(&totals.large_demand)};
}

void usage_restart(size_t kept_bytes) {
    totals.stock = kept_bytes;
    totals.taken = 0;
    totals.small_demand = totals.large_demand = 0;
}
