#include "inspect/blocks.h"

#include "heap/slab.h"
#include "inspect/description.h"
#include "inspect/subject.h"
#include "space/block.h"
#include "space/shadow.h"

#define NO_BLOCK ((struct block_extent){NO_OFFSET, 0, 0})

static unsigned page_entry(const _Atomic uint8_t *table, heap_offset offset) {
    uint8_t entry;
    return subject_read((uintptr_t)&table[offset / PAGE_BYTES], &entry, sizeof entry) ? entry : 0;
}

static bool has_granule(const _Atomic uint64_t *bitmap, heap_offset offset) {
    return subject_word(&bitmap[offset / GRANULE_BYTES / WORD_BITS]) & granule_bit(offset);
}

bool blocks_is_candidate(heap_offset offset) {
    return (page_entry(heap.page_sweep, offset) & IN_LARGE_CANDIDATE) ||
           has_granule(heap.candidates, offset);
}

static struct block_extent small_block(heap_offset start, size_t size) {
    return (struct block_extent){start, size, size};
}

/* For the start of a direct block. Its size is zero if the page has no small blocks. */
static struct block_extent small_direct_block(heap_offset start) {
    unsigned size_class = page_entry(heap.page_class, start);
    return small_block(start, size_class < CLASS_COUNT ? description.class_sizes[size_class] : 0);
}

/* The large block in that state that starts in the offset's stride. */
static struct block_extent large_block_near(heap_offset offset, bool is_freed) {
    struct large_block large;
    if (!subject_read((uintptr_t)large_at(offset), &large, sizeof large)) return NO_BLOCK;
    heap_offset start =
        align_down(offset, LARGE_TABLE_STRIDE) + large.first_page * SMALLEST_PAGE_BYTES;
    if (large.is_freed != is_freed || large.usable >= large.span ||
        start + large.span > heap_size())
        return NO_BLOCK;
    return (struct block_extent){start, align_up(large.usable, PAGE_BYTES), large.span};
}

static struct slab_word read_slab_word(slab_shape shape, size_t word) {
    const struct slab_word *words = &heap.slab_words[(shape >> WORDS_SHIFT) + word];
    return (struct slab_word){subject_word(&words->dead), subject_word(&words->unissued)};
}

static struct block_extent live_in_slab(slab_shape shape, heap_offset offset) {
    size_t size = shape_size(shape);
    if (size == 0) return NO_BLOCK;
    size_t number = offset % FRAME_BYTES / size;
    heap_offset start = align_down(offset, FRAME_BYTES) + number * size;
    struct slab_word word = read_slab_word(shape, number / WORD_BITS);
    bool is_live = !((word.dead | word.unissued) >> (number % WORD_BITS) & 1);
    return is_live || has_granule(heap.direct_live, start) ? small_block(start, size) : NO_BLOCK;
}

static struct block_extent last_small_direct_block(heap_offset offset) {
    for (heap_offset start = align_down(offset, GRANULE_BYTES);
         start <= offset && offset - start < LARGEST_SMALL_SIZE; start -= GRANULE_BYTES)
        if (has_granule(heap.direct_live, start)) return small_direct_block(start);
    return NO_BLOCK;
}

static struct block_extent last_large_block(heap_offset offset) {
    for (heap_offset from = offset; from <= offset && subject_word(shape_entry(from)) == 0;
         from -= LARGE_TABLE_STRIDE) {
        struct block_extent block = large_block_near(from, false);
        if (block.start <= offset) return block;
    }
    return NO_BLOCK;
}

struct block_extent blocks_live_around(heap_offset offset) {
    if (offset >= heap_size()) return NO_BLOCK;
    slab_shape shape = subject_word(shape_entry(offset));
    if (shape != 0) return live_in_slab(shape, offset);
    struct block_extent block = description.has_slabs ? NO_BLOCK : last_small_direct_block(offset);
    if (!block_holds(block, offset)) block = last_large_block(offset);
    return block_holds(block, offset) ? block : NO_BLOCK;
}

struct walk {
    block_visitor *visit;
    void *context;
    heap_offset reached; /* The end of the last block. Tables that race can show overlaps. */
};

static void pass_on(struct walk *walk, struct block_extent block) {
    if (block.start < walk->reached || block.span == 0 || block.start + block.span > heap_size())
        return;
    walk->reached = block.start + block.span;
    walk->visit(block, walk->context);
}

static void walk_slab(struct walk *walk, heap_offset frame, slab_shape shape) {
    size_t size = shape_size(shape);
    struct slab slab;
    if (!subject_read((uintptr_t)slab_at(frame), &slab, sizeof slab) ||
        slab.blocks * size > FRAME_BYTES || size == 0)
        return;
    for (size_t word = 0; word * WORD_BITS < slab.blocks; word++) {
        struct slab_word state = read_slab_word(shape, word);
        uint64_t bits = state.dead & ~state.unissued & slab_block_mask(&slab, word), ready;
        uintptr_t ready_address = (uintptr_t)slab.ready + word * sizeof ready;
        if (bits == 0 || !subject_read(ready_address, &ready, sizeof ready)) continue;
        for (bits &= ~ready; bits != 0; bits &= bits - 1) {
            heap_offset start = frame + (word * WORD_BITS + lowest_bit(bits)) * size;
            if (!has_granule(heap.direct_live, start)) pass_on(walk, small_block(start, size));
        }
    }
}

/* A sweep that is half way through a block's bits misplaces the rest of their run. Its last block
 * is cut short then, so that it does not reach into a live one. */
static struct block_extent small_candidate(heap_offset start) {
    struct block_extent block = small_direct_block(start);
    while (block.span > 0 && !has_granule(heap.candidates, start + block.span - GRANULE_BYTES))
        block.span -= GRANULE_BYTES;
    return block;
}

/* Candidates are walked in order, so the next candidate granule always starts a block. */
static void walk_small_candidates(struct walk *walk, heap_offset page) {
    if (!(page_entry(heap.page_sweep, page) & HAS_SMALL_CANDIDATES)) return;
    for (heap_offset next = larger(page, walk->reached); next < page + PAGE_BYTES;
         next = larger(next + GRANULE_BYTES, walk->reached))
        if (has_granule(heap.candidates, next)) pass_on(walk, small_candidate(next));
}

static void walk_direct_blocks(struct walk *walk, heap_offset frame) {
    struct block_extent large = NO_BLOCK;
    for (heap_offset from = frame; from < frame + FRAME_BYTES; from += SMALLEST_PAGE_BYTES) {
        if (from % LARGE_TABLE_STRIDE == 0) large = large_block_near(from, true);
        if (large.start == from) pass_on(walk, large);
        if (!description.has_slabs && from % PAGE_BYTES == 0) walk_small_candidates(walk, from);
    }
}

bool blocks_visit_freed(block_visitor *visit, void *context) {
    struct walk walk = {visit, context, 0};
    for (heap_offset frame = 0, end = heap_size(); frame < end; frame += FRAME_BYTES) {
        slab_shape shape;
        if (!subject_read((uintptr_t)shape_entry(frame), &shape, sizeof shape)) return false;
        shape != 0 ? walk_slab(&walk, frame, shape) : walk_direct_blocks(&walk, frame);
    }
    return true;
}

const struct block_extent *blocks_search(const struct block_extent *blocks, size_t count,
                                         heap_offset offset) {
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(blocks[middle].start <= offset ? &low : &high) = middle;
    }
    return &blocks[low];
}
