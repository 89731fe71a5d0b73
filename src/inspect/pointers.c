#include "inspect/pointers.h"

#include "inspect/blocks.h"
#include "inspect/poison_history.h"
#include "inspect/subject.h"
#include "os/syscall.h"
#include "registry/formats.h"
#include "space/slots.h"

#define STEP_BYTES (64 * KIB)

struct search {
    pointer_visitor *visit;
    void *context;
    uint64_t deadline;
    bool complete;
};

static bool search_piece(struct search *search, uintptr_t start, size_t length) {
    uintptr_t words[STEP_BYTES / sizeof(uintptr_t)];
    if (!subject_read(start, words, length)) return false;
    size_t size = heap_size();
    for (size_t i = 0; i < length / sizeof *words; i++) {
        heap_offset target = heap_offset_in(words[i]);
        if (target < size || is_poisoned(target))
            search->visit(start + i * sizeof *words, target, search->context);
    }
    return true;
}

/* Heap pages come and go with their blocks, so one that cannot be read has been sealed. */
static void search_range(struct search *search, struct span range) {
    for (uintptr_t start = range.start, end; start < range.end; start = end) {
        if (os_now_ns() > search->deadline) {
            search->complete = false;
            return;
        }
        end = start + smaller(range.end - start, STEP_BYTES);
        if (search_piece(search, start, end - start)) continue;
        for (; start < end; start += PAGE_BYTES)
            if (!search_piece(search, start, smaller(end - start, PAGE_BYTES)) &&
                !heap_holds(start) && !subject_page_is_empty(start))
                search->complete = false;
    }
}

/* Cuts out our own memory and the backend's. */
static void search_span(struct span span, void *search) {
    uintptr_t mirror = heap.base + POISON_DISTANCE;
    const struct span ours[] = {description.library,
                                description.backend,
                                slots_span(),
                                {mirror, mirror + (description.poisons ? heap_size() : 0)}};
    while (span.start < span.end) {
        struct span gap = {span.end, span.end};
        for (size_t i = 0; i < COUNT_OF(ours); i++)
            if (ours[i].end > larger(span.start, ours[i].start) && ours[i].start < gap.start)
                gap = ours[i];
        search_range(search, (struct span){span.start, gap.start});
        span.start = gap.end;
    }
}

/* A record may outlive its registration, until a sweep finds it in the way and asks the kernel. */
static void pass_on_record(const struct search *search, heap_offset target) {
    if (target < heap_size() && blocks_is_candidate(target))
        search->visit(ADDRESS_IN_KERNEL, target, search->context);
}

/* A store ends where it can no longer be read. */
static bool read_store(enum store store, size_t index, uint64_t *word) {
    enum { MOST_WORDS = 1 << 24 };
    return index < MOST_WORDS &&
           subject_read((uintptr_t)store_start(store) + index * sizeof *word, word, sizeof *word);
}

static void search_loose_data(struct block_extent block, void *search) {
    if (!blocks_is_candidate(block.start)) return;
    size_t granule = block.start / GRANULE_BYTES, end = granule + block.span / GRANULE_BYTES;
    for (; granule < end; granule = bitmap_next_word(granule)) {
        uint64_t bits = subject_word(&heap.loose[granule / WORD_BITS]);
        for (bits &= bitmap_word_mask(granule, end); bits != 0; bits &= bits - 1)
            pass_on_record(search,
                           (align_down(granule, WORD_BITS) + lowest_bit(bits)) * GRANULE_BYTES);
    }
}

void pointers_visit_registered(pointer_visitor *visit, void *context) {
    struct search search = {visit, .context = context};
    uint64_t word;
    for (size_t i = TIMER_TARGET; read_store(STORE_TIMERS, i, &word); i += TIMER_WORDS)
        if (word != 0) pass_on_record(&search, word - 1);
    size_t number = 0;
    for (; read_store(STORE_DESCRIPTORS, number, &word); number++)
        if (word & EPOLL_RECORD) pass_on_record(&search, epoll_target_of(word));
    if (number > 0) blocks_visit_freed(search_loose_data, &search);
}

bool pointers_visit(pointer_visitor *visit, void *context, uint64_t deadline) {
    struct search search = {visit, context, deadline, .complete = true};
    pointers_visit_registered(visit, context);
    return subject_list_memory(search_span, &search) && search.complete;
}
