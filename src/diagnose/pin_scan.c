#include "diagnose/pin_scan.h"

#include "arch/cpu.h"
#include "os/gate.h"
#include "os/memory.h"
#include "os/thread.h"
#include "proc/reader.h"
#include "space/shadow.h"
#include "sweep/crew.h"
#include "sweep/roots.h"
#include "sweep/work.h"

#define COPY_BYTES (64 * KIB)

/* The store holds a stack, so that our copies of pointers pin nothing; the blocks; and the pins. */
static char *store;
static size_t mapped_bytes, used_bytes;

static struct block_extent *blocks;
static size_t block_count;
static struct pin_list found;

static void *take_room(size_t length) {
    if (used_bytes + length > mapped_bytes) {
        gate_enter();
        char *more = layout_extend_store(STORE_PINS, MIB);
        if (store == NULL) store = more;
        if (more != NULL) mapped_bytes += MIB;
        gate_leave();
        found.complete &= more != NULL;
        if (more == NULL) return NULL;
    }
    used_bytes += length;
    return store + used_bytes - length;
}

static void list_block(struct block_extent block, void *unused) {
    (void)unused;
    if (found.complete && take_room(sizeof block) != NULL) blocks[block_count++] = block;
}

/* The offset is in a candidate, so that is the last one to start at or before it. */
static struct block_extent block_around(heap_offset offset) {
    size_t low = 0;
    for (size_t high = block_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(blocks[middle].start <= offset ? &low : &high) = middle;
    }
    return blocks[low];
}

static void scan_words(const uintptr_t *words, size_t length, uintptr_t address) {
    for (size_t i = 0, limit = heap_size(); i < length / sizeof *words; i++) {
        heap_offset target = words[i] - heap.base;
        if (target >= limit || !shadow_is_candidate(target)) continue;
        if (take_room(sizeof(struct pin)) == NULL) return;
        found.pins[found.count++] = (struct pin){
            .holder = address + i * sizeof *words, .target = target, .block = block_around(target)};
    }
}

static void scan_item(struct reader *reader, const struct roots *roots,
                      const struct work_item *item) {
    uintptr_t copy[COPY_BYTES / sizeof(uintptr_t)];
    for (uintptr_t next = item->span.start; next < item->span.end;) {
        size_t copied = reader_copy(reader, copy, next, smaller(item->span.end - next, COPY_BYTES));
        scan_words(copy, copied, next);
        if (copied == 0 && item->kind != WORK_BY_COPY_OPTIONAL &&
            residency_page_holds_data(&roots->residency, next))
            found.complete = false;
        next += larger(copied, PAGE_BYTES);
    }
}

static void scan_everything(void) {
    blocks = (struct block_extent *)(store + used_bytes);
    survey_candidates(list_block, NULL);
    found.pins = (struct pin *)(store + used_bytes);
    if (block_count == 0 || !found.complete) return;
    struct roots roots;
    struct reader reader;
    roots_open(&roots);
    reader_open(&reader);
    found.complete = roots_collect(&roots);
    for (const struct work_item *item; (item = work_take()) != NULL;)
        scan_item(&reader, &roots, item);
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
