#include "poison/places.h"

#include "arch/thread_layout.h"
#include "base/sort.h"
#include "proc/maps.h"
#include "registry/table.h"
#include "space/block.h"
#include "space/slab_map.h"
#include "stop/world.h"

enum { SPAN_WORDS = sizeof(struct span) / sizeof(uint64_t) };

#define SIGNAL_FRAME_ROOM (16 * KIB)

extern void *__libc_stack_end;

/* Two lists in one table, each in address order: the writable mappings, and then the stacks. */
static struct table table = {.store = STORE_PLACES};
static size_t mapping_count, span_count;
static bool is_whole;
static uintptr_t first_stranger; /* The first mapping of the program's in or above the mirror. */
static _Atomic size_t tls_reach;

static struct span *spans(void) {
    return (struct span *)table.words;
}

static void add_span(struct span span) {
    if (span.start >= span.end) return;
    is_whole &= table_reach(&table, span_count * SPAN_WORDS) != NULL;
    if (is_whole) spans()[span_count++] = span;
}

/* Of the spans from `low` up to `high`, the one that holds the address, or an empty one. */
static struct span search(size_t low, size_t high, uintptr_t address) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (span_holds(spans()[middle], address)) return spans()[middle];
        if (spans()[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    return (struct span){0};
}

/* Another process can truncate a file, and our write would then fault. A module's is an exception:
 * the program could not outlive that either. */
static void add_mapping(const struct mapping *mapping, void *reserved) {
    if (mapping->span.end > ((const struct span *)reserved)->end)
        first_stranger = smaller(first_stranger, mapping->span.start);
    bool is_private = mapping->kind == MAPPING_ANONYMOUS ||
                      (mapping->kind == MAPPING_PRIVATE_FILE && mapping->is_in_module);
    if (is_private && mapping->readable && mapping->writable) add_span(mapping->span);
}

/* For a stack that came from malloc. Without slabs, a small block's bounds are not known. */
static struct span block_around(heap_offset offset) {
    slab_shape shape = shape_at(offset);
    if (shape != 0) {
        heap_offset start = shape_block_start(shape, offset);
        return (struct span){start, start + shape_size(shape)};
    }
    for (heap_offset from = offset; from <= offset; from -= LARGE_TABLE_STRIDE) {
        struct large_block large = *large_at(from);
        heap_offset start =
            align_down(from, LARGE_TABLE_STRIDE) + large.first_page * SMALLEST_PAGE_BYTES;
        if (large.span == 0 || start > offset) continue;
        if (offset - start < large.span) return (struct span){start, start + large.span};
        break;
    }
    return (struct span){offset - smaller(offset, LARGEST_SMALL_SIZE), offset + LARGEST_SMALL_SIZE};
}

static struct span stack_around(uintptr_t address) {
    if (!heap_holds(address)) return search(0, mapping_count, address);
    struct span block = block_around(address - heap.base);
    return (struct span){heap.base + block.start, heap.base + block.end};
}

/* mlock or madvise on a local variable splits a stack into several mappings. */
static struct span extend_down(struct span stack, uintptr_t as_far_as) {
    while (stack.start > as_far_as && !heap_holds(stack.start)) {
        struct span below = search(0, mapping_count, stack.start - 1);
        if (below.end == 0) break;
        stack.start = below.start;
    }
    return stack;
}

/* The thread may have left its own stack, for a signal's or a coroutine's. */
static void add_stacks(const struct thread_place *place, void *unused) {
    (void)unused;
    uintptr_t deepest = place->stack_pointer - SIGNAL_FRAME_ROOM;
    struct span own = {0};
    if (!place->has_first_stack) {
        own.start = stack_around(place->descriptor).start;
        own.end = own.start != 0 ? thread_storage_span(place->descriptor, tls_reach).start : 0;
        own = extend_down(own, deepest);
    }
    add_span(own);
    add_span(place->signal_stack);
    add_span(place->state);
    if (!span_holds(own, place->stack_pointer) &&
        !span_holds(place->signal_stack, place->stack_pointer))
        add_span(extend_down(stack_around(place->stack_pointer), deepest));
}

static bool starts_lower(const void *one, const void *other) {
    return ((const struct span *)one)->start < ((const struct span *)other)->start;
}

static void sort_and_join_stacks(void) {
    struct span *stacks = spans() + mapping_count;
    size_t count = span_count - mapping_count, joined = 0;
    sort_items(stacks, count, sizeof *stacks, starts_lower);
    for (size_t i = 0; i < count; i++) {
        if (joined > 0 && stacks[i].start <= stacks[joined - 1].end)
            stacks[joined - 1].end = larger(stacks[joined - 1].end, stacks[i].end);
        else
            stacks[joined++] = stacks[i];
    }
    span_count = mapping_count + joined;
}

void places_note_tls_reach(size_t reach) {
    tls_reach = reach;
}

bool places_survey(struct span reserved) {
    /* A fork child may have inherited it held. */
    lock_reset(&table.growth_lock);
    span_count = 0;
    is_whole = true;
    first_stranger = UINTPTR_MAX;
    if (!maps_list(MAPS_BRIEF, add_mapping, &reserved) || span_count == 0) return false;
    mapping_count = span_count;
    add_span(extend_down(stack_around((uintptr_t)__libc_stack_end), 0));
    world_visit_places(add_stacks, NULL);
    sort_and_join_stacks();
    return is_whole;
}

bool places_mirror_is_empty_to(uintptr_t end) {
    return end <= first_stranger;
}

bool places_allow_replacing(uintptr_t location) {
    return span_holds(search(0, mapping_count, location), location) &&
           !span_holds(search(mapping_count, span_count, location), location);
}
