#include "sweep/release_slab.h"

#include <string.h>

#include "backend/backend.h"
#include "config/study.h"
#include "heap/pool.h"
#include "heap/wipe.h"
#include "space/shadow.h"
#include "sweep/freed_page.h"

#define WORD_SPAN_BYTES (WORD_BITS * GRANULE_BYTES)
enum { GRANULE_WORDS = FRAME_BYTES / WORD_SPAN_BYTES };

/* Each bit becomes the parity of itself and all lower bits. */
static uint64_t running_parity(uint64_t bits) {
    for (unsigned shift = 1; shift < WORD_BITS; shift *= 2) bits ^= bits << shift;
    return bits;
}

/* Turns candidate granules into candidate blocks. A run of granules starts and ends where a block
 * starts: so flip those blocks' bits, then fill in between them. */
static void list_candidates(const struct slab *slab, slab_shape shape, uint64_t *blocks) {
    _Atomic uint64_t *granules = shadow_candidate_words(slab_start(slab));
    uint64_t carry = 0;
    for (size_t word = 0; word < GRANULE_WORDS; word++) {
        uint64_t bits = load_relaxed(&granules[word]), ends = bits ^ (bits << 1 | carry);
        carry = bits >> (WORD_BITS - 1);
        for (; ends != 0; ends &= ends - 1) {
            heap_offset end = word * WORD_SPAN_BYTES + lowest_bit(ends) * GRANULE_BYTES;
            size_t number = shape_block_number(shape, end);
            blocks[number / WORD_BITS] ^= UINT64_C(1) << (number % WORD_BITS);
        }
    }
    uint64_t inside_run = 0;
    for (size_t word = 0; word * WORD_BITS < slab->blocks; word++) {
        uint64_t bits = running_parity(blocks[word]) ^ inside_run;
        inside_run = 0 - (bits >> (WORD_BITS - 1));
        blocks[word] = bits & slab_block_mask(slab, word);
    }
}

static void add_granules(uint64_t *granules, size_t offset_in_frame, size_t size) {
    size_t granule = offset_in_frame / GRANULE_BYTES, end = granule + size / GRANULE_BYTES;
    for (; granule < end; granule = bitmap_next_word(granule))
        granules[granule / WORD_BITS] |= bitmap_word_mask(granule, end);
}

/* Takes the marked blocks out of `blocks`, and adds them to `kept_granules`. Returns how many. */
static size_t keep_marked(heap_offset start, slab_shape shape, uint64_t *blocks,
                          uint64_t *kept_granules) {
    size_t kept = 0, size = shape_size(shape);
    for (heap_offset page = start; page < start + backend_slab_bytes(); page += PAGE_BYTES) {
        if (!shadow_page_is_marked(page)) continue;
        for (heap_offset from = page; from < page + PAGE_BYTES; from += WORD_SPAN_BYTES) {
            uint64_t marks = load_relaxed(&heap.marks[from / WORD_SPAN_BYTES]);
            for (; marks != 0; marks &= marks - 1) {
                size_t number = shape_block_number(shape, from + lowest_bit(marks) * GRANULE_BYTES);
                uint64_t bit = UINT64_C(1) << (number % WORD_BITS);
                if (number >= slab_at(start)->blocks || !(blocks[number / WORD_BITS] & bit))
                    continue;
                blocks[number / WORD_BITS] ^= bit;
                add_granules(kept_granules, number * size, size);
                kept++;
            }
        }
    }
    return kept;
}

/* The first block from `number` on whose bit differs from `is_set`, or `count`. */
static size_t skip_blocks(const uint64_t *blocks, size_t number, size_t count, bool is_set) {
    for (; number < count; number = bitmap_next_word(number)) {
        uint64_t word = blocks[number / WORD_BITS];
        uint64_t ahead = (is_set ? ~word : word) >> (number % WORD_BITS);
        if (ahead != 0) return smaller(number + lowest_bit(ahead), count);
    }
    return count;
}

/* Marks the blocks that it could not wipe, and then returns false. */
static bool wipe_runs(unsigned seat, heap_offset start, size_t size, const uint64_t *blocks) {
    bool wiped = true;
    size_t count = slab_at(start)->blocks;
    for (size_t first = 0, end; (first = skip_blocks(blocks, first, count, false)) < count;
         first = end) {
        end = skip_blocks(blocks, first, count, true);
        if (wipe_blocks(seat, start + first * size, (end - first) * size)) continue;
        for (; first < end; first++) {
            if (wipe_blocks(seat, start + first * size, size)) continue;
            shadow_mark(start + first * size);
            wiped = false;
        }
    }
    return wiped;
}

/* A pinned block never stops being a candidate, since reports read the table at any time. */
static void set_candidates(heap_offset start, const uint64_t *kept_granules) {
    _Atomic uint64_t *granules = shadow_candidate_words(start);
    for (size_t word = 0; word < GRANULE_WORDS; word++)
        if (load_relaxed(&granules[word]) != kept_granules[word])
            store_relaxed(&granules[word], kept_granules[word]);
}

static bool any_is_set(const struct slab *slab, const uint64_t *blocks) {
    for (size_t word = 0; word * WORD_BITS < slab->blocks; word++)
        if (blocks[word] != 0) return true;
    return false;
}

void release_slab(unsigned seat, heap_offset start, struct release_tally *tally) {
    struct slab *slab = slab_at(start);
    slab_shape shape = shape_at(start);
    uint64_t blocks[MOST_SLAB_WORDS], kept_granules[GRANULE_WORDS] = {0};
    memset(blocks, 0, slab_words_for(shape_size(shape)) * sizeof *blocks);
    list_candidates(slab, shape, blocks);
    size_t kept = study_reaches(STAGE_FULL) ? keep_marked(start, shape, blocks, kept_granules) : 0;
    if (options.freed == FREED_KEEP && !wipe_runs(seat, start, shape_size(shape), blocks))
        kept += keep_marked(start, shape, blocks, kept_granules);
    set_candidates(start, kept_granules);
    tally->pinned_bytes += kept * shape_size(shape);
    /* Before any block is ready: from then on, the frame may pass to another use. */
    for (heap_offset page = start; page < start + backend_slab_bytes(); page += PAGE_BYTES) {
        if (kept == 0)
            shadow_set_page_flags(page, 0);
        else if (!page_is_freed(page)) /* One that is may still be GIVEN_BACK. */
            shadow_update_page_flags(page);
    }
    if (any_is_set(slab, blocks)) tally->released_bytes += pool_release(slab, blocks);
}
