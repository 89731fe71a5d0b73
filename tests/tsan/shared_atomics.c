/* Counts the atomic read-modify-write operations of refills and flushes, and prints them as JSON.
 * A thread in each shard replaces random blocks of REQUEST_BYTES, and one more thread sweeps. They
 * take turns, so every run is the same. In the control they all use one shard. */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "counting_hooks.h"
#include "fake_backend.h"
#include "heap/cache.h"
#include "heap/review.h"
#include "heap/usage.h"
#include "os/gate.h"
#include "os/shard.h"
#include "quarantine/buffer.h"
#include "quarantine/list.h"
#include "space/shadow.h"
#include "support.h"
#include "sweep/release_slab.h"

/* For each thread. */
#define LIVE_BYTES (64 * KIB)
#define TURN_BYTES (32 * KIB)

enum { USERS = SHARD_COUNT, SWEEPER = USERS, TURNS_PER_SWEEP = 8 };
enum { WARM_UP_TURNS = 6 * TURNS_PER_SWEEP, TURNS = WARM_UP_TURNS + 6 * TURNS_PER_SWEEP };

static sem_t may_run[USERS + 1];
static unsigned size_class;
static size_t calls[OPERATION_COUNT], slabs_in_warm_up;

static void begin(enum operation operation) {
    calls[operation]++;
    counting_charge_to(operation);
    gate_enter();
}

static void end(void) {
    gate_leave();
    counting_charge_to(OPERATION_OTHER);
}

static heap_offset allocate(void) {
    if (cache_has_block(size_class) || cache_advance(size_class))
        return heap_offset_of(cache_take(size_class));
    begin(OPERATION_REFILL);
    heap_offset block = cache_refill(size_class, (struct refill){true, true});
    end();
    CHECK(block != NO_OFFSET);
    return block;
}

static void flush(void) {
    begin(OPERATION_FLUSH);
    buffer_flush();
    end();
}

/* Flushes when runtime/deallocate.c would. */
static void deallocate(heap_offset block) {
    CHECK(live_clear(block));
    if (!buffer_accepts(block)) flush();
    buffer_add(block, class_sizes[size_class]);
    if (!buffer_stays_light(0)) flush();
}

/* In the order of sweep/cycle.c, with nothing marked. */
static void sweep(void) {
    struct release_tally tally = {0};
    quarantine_lock_in();
    usage_settle();
    review_slabs();
    for (heap_offset page = 0; page < heap_size(); page += PAGE_BYTES)
        if (shadow_page_flags(page) != 0) release_slab(0, align_down(page, FRAME_BYTES), &tally);
    usage_note_release(tally.released_bytes);
    quarantine_end_sweep();
}

static void sweep_in_turn(void) {
    for (unsigned turn = 1; turn <= TURNS; turn++) {
        sem_post(&may_run[0]);
        sem_wait(&may_run[SWEEPER]);
        if (turn % TURNS_PER_SWEEP == 0) sweep();
        if (turn != WARM_UP_TURNS) continue;
        calls[OPERATION_REFILL] = calls[OPERATION_FLUSH] = 0;
        slabs_in_warm_up = slabs_taken;
    }
}

static void use_in_turn(unsigned thread) {
    heap_offset live[LIVE_BYTES / GRANULE_BYTES];
    unsigned short seed[3] = {1, 2, thread};
    size_t size = class_sizes[size_class], count = larger(LIVE_BYTES / size, 1);
    for (unsigned turn = 0; turn < TURNS; turn++) {
        sem_wait(&may_run[thread]);
        if (turn == 0) {
            shard_join();
            CHECK(shard_own() == thread);
            if (is_control) this_thread.shard = 0;
            for (size_t i = 0; i < count; i++) live[i] = allocate();
        }
        if (turn == WARM_UP_TURNS) counting_start(thread);
        for (size_t bytes = 0; bytes < TURN_BYTES; bytes += size) {
            heap_offset *block = &live[nrand48(seed) % count];
            deallocate(*block);
            *block = allocate();
        }
        sem_post(&may_run[thread + 1]);
    }
}

static void take_part(unsigned thread) {
    thread < USERS ? use_in_turn(thread) : sweep_in_turn();
}

static void print_means(const char *name, enum operation operation) {
    struct atomic_counts counts = counting_total(operation);
    double count = (double)calls[operation];
    printf("\"%s\": {\"calls\": %zu, \"private\": %.3f, \"shared\": %.3f}, ", name,
           calls[operation], (double)counts.private / count, (double)counts.shared / count);
}

void run_test(void) {
    const char *request = getenv("REQUEST_BYTES");
    if (request == NULL) check_failed("REQUEST_BYTES is set");
    size_class = class_for_request(strtoul(request, NULL, 0));
    for (size_t i = 0; i < COUNT_OF(may_run); i++) sem_init(&may_run[i], 0, 0);
    run_threads(USERS + 1, take_part);
    printf("{");
    print_means("refill", OPERATION_REFILL);
    print_means("flush", OPERATION_FLUSH);
    size_t new_bytes = (slabs_taken - slabs_in_warm_up) * backend_slab_bytes();
    printf("\"share_from_backend\": %.3f}\n",
           (double)new_bytes / (double)(USERS * (TURNS - WARM_UP_TURNS) * TURN_BYTES));
}
