#include "registry/loose.h"

#include "barrier/barrier.h"
#include "space/block.h"
#include "space/shadow.h"

static atomic_bool any_added;

static _Atomic uint64_t *word_of(heap_offset target) {
    return &heap.loose[target / GRANULE_BYTES / WORD_BITS];
}

/* An audit forgets and then looks for a mark, so a mark that comes first keeps the new bit. */
void loose_add(heap_offset target) {
    barrier_mark_word(heap.base + target);
    if (!any_added) any_added = true;
    *word_of(target) |= granule_bit(target);
    barrier_mark_word(heap.base + target);
}

void loose_visit(registry_visitor *visit, void *context) {
    const size_t word_span = WORD_BITS * GRANULE_BYTES;
    for (heap_offset page = 0, next, end = any_added ? heap_size() : 0;
         (page = shadow_next_page(page, end)) < end; page = next) {
        bool is_large = shadow_page_flags(page) & STARTS_LARGE_CANDIDATE;
        next = page + (is_large ? large_at(page)->span : PAGE_BYTES);
        for (heap_offset from = page; from < next; from += word_span)
            for (uint64_t bits = *word_of(from); bits != 0; bits &= bits - 1) {
                heap_offset target = from + lowest_bit(bits) * GRANULE_BYTES;
                if (shadow_is_candidate(target)) visit(target, context);
            }
    }
}

static void forget_if_unmarked(heap_offset target, void *unused) {
    (void)unused;
    *word_of(target) &= ~granule_bit(target);
    if (shadow_is_marked(target, GRANULE_BYTES)) *word_of(target) |= granule_bit(target);
}

void loose_forget_unmarked(void) {
    loose_visit(forget_if_unmarked, NULL);
}
