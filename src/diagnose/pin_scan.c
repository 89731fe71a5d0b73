#include "diagnose/pin_scan.h"

#include "arch/cpu.h"
#include "crew/crew.h"
#include "diagnose/survey.h"
#include "elf/libc.h"
#include "os/memory.h"
#include "os/thread.h"
#include "registry/registry.h"
#include "sweep/edges.h"
#include "sweep/roots.h"

/* The store holds a stack, so that our copies of pointers pin nothing; the blocks; and the pins. */
static char *store;
static size_t mapped_bytes, used_bytes;

static struct block_extent *blocks;
static size_t block_count;
static struct pin_list found;

/* Grows the store in steps that need no gate, which an edge's visitor may not enter. */
static void *take_room(size_t length) {
    while (used_bytes + length > mapped_bytes) {
        char *more = layout_extend_store(STORE_PINS, SWEEP_STORE_STEP);
        found.complete &= more != NULL;
        if (more == NULL) return NULL;
        if (store == NULL) store = more;
        mapped_bytes = more + SWEEP_STORE_STEP - store;
    }
    used_bytes += length;
    return store + used_bytes - length;
}

static void list_block(struct block_extent block, void *unused) {
    (void)unused;
    if (found.complete && take_room(sizeof block) != NULL) blocks[block_count++] = block;
}

static void record_pin(struct edge edge, void *unused) {
    (void)unused;
    if (take_room(sizeof(struct pin)) == NULL) return;
    found.pins[found.count++] =
        (struct pin){.location = edge.location,
                     .target = edge.target,
                     .block = *blocks_search(blocks, block_count, edge.target)};
}

static void record_registered_pin(heap_offset target, void *unused) {
    record_pin((struct edge){ADDRESS_IN_KERNEL, target}, unused);
}

static bool record_listed_pins(bool is_whole_listing, void *scan) {
    (void)is_whole_listing;
    return edges_scan_work(scan, 1);
}

static void scan_everything(void) {
    blocks = (struct block_extent *)(store + used_bytes);
    survey_candidates(list_block, NULL);
    found.pins = (struct pin *)(store + used_bytes);
    if (block_count == 0 || !found.complete) return;
    registry_visit(record_registered_pin, NULL);
    struct roots roots;
    struct reader reader;
    roots_open(&roots);
    reader_open(&reader, libc_thread_is_alone());
    struct edge_scan scan = {&reader, &roots.residency, record_pin, .needs_locations = true,
                             .continues_after_failure = true};
    roots.continues_after_failure = true;
    if (!roots_scan(&roots, record_listed_pins, &scan)) found.complete = false;
    reader_close(&reader);
    roots_close(&roots);
}

struct pin_list pin_scan(void) {
    used_bytes = block_count = 0;
    found = (struct pin_list){.complete = true};
    if (take_room(SWEEP_STACK_BYTES) == NULL) return found;
    uint64_t mask = thread_block_signals();
    cpu_call_on_stack(scan_everything, (uintptr_t)store + SWEEP_STACK_BYTES);
    thread_restore_signals(mask);
    return found;
}

void pin_scan_discard(void) {
    if (store != NULL) memory_discard((uintptr_t)store, mapped_bytes);
}
