#include "cli/target/target.h"

#include "cli/command.h"
#include "inspect/description.h"
#include "space/slots.h"
#include "telemetry/status_block.h"

static bool find_in_mapping(const struct target_mapping *mapping, struct status_block *block,
                            struct minesweeper_counters *now) {
    struct span span = mapping->span;
    if (!mapping->may_hold_data || *mapping->name != '/' ||
        span.end - span.start > MOST_DATA_PAGES * PAGE_BYTES)
        return false;
    for (size_t at = 0; at < span.end - span.start; at += STATUS_BLOCK_ALIGNMENT) {
        if (!subject_read(span.start + at, block, sizeof *block)) return false;
        if (status_block_is_at(block, span.start + at) &&
            subject_read((uintptr_t)block->counters, now,
                         smaller(block->counters_size, sizeof *now)) &&
            now->protection != MINESWEEPER_PROTECTION_OFF)
            return true;
    }
    return false;
}

static bool describes_a_heap(size_t size) {
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (description.class_sizes[i] % GRANULE_BYTES != 0) return false;
    if (description.base < GIB || description.base % FRAME_BYTES != 0) return false;
    slots_place(description.base);
    return is_power_of_two(description.page_bytes) &&
           description.page_bytes >= SMALLEST_PAGE_BYTES &&
           description.page_bytes <= LARGEST_PAGE_BYTES && size > 0 && size <= heap.capacity &&
           size % REGION_BYTES == 0 && description.base <= ADDRESS_SPACE_END - size;
}

static void take_description(const struct status_block *block) {
    target.version = format("%.*s", (int)sizeof block->version, block->version);
    if (block->layout != STATUS_BLOCK_LAYOUT || block->description == NULL ||
        subject_word(block->description) != HEAP_FORMAT)
        fail(failure_status,
             "%s has a build of MineSweeper %s whose heap this command cannot read: %s",
             target.title, target.version,
             block->description == NULL ? "it is too old to describe it"
                                        : "use the command that came with that library");
    size_t size = subject_read((uintptr_t)block->description, &description, sizeof description)
                      ? subject_word(description.size)
                      : 0;
    if (!describes_a_heap(size) ||
        (uintptr_t)block->counters % _Alignof(struct minesweeper_counters) != 0)
        fail(failure_status, "%s is damaged: its description of the heap makes no sense",
             target.title);
    if (description.page_bytes != PAGE_BYTES)
        fail(failure_status, "%s has pages of %zu KiB: read it on a machine that has those too",
             target.title, description.page_bytes / KIB);
    /* A core gives each thread's pointer. */
    for (size_t i = 0; !target.is_running && i < target.thread_count; i++)
        target.threads[i].descriptor -= description.thread_pointer_offset;
    target.sweeps = &block->counters->sweeps;
    heap.size = size;
    uint64_t word;
    if (!subject_read((uintptr_t)&heap.shapes[size / FRAME_BYTES - 1], &word, sizeof word))
        fail(failure_status, "%s is damaged or partial: the heap's tables are missing",
             target.title);
}

bool target_find_library(void) {
    for (size_t i = 0; i < target.mapping_count; i++) {
        struct status_block block;
        struct minesweeper_counters now = {0};
        if (!find_in_mapping(&target.mappings[i], &block, &now)) continue;
        take_description(&block);
        return true;
    }
    return false;
}
