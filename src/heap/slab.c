#include "heap/slab.h"

#include "backend/backend.h"
#include "os/linux.h"
#include "os/memory.h"
#include "space/pages.h"
#include "space/regions.h"
#include "space/size_class.h"
#include "telemetry/counters.h"

/* Copying the pages of a smaller heap costs less than leaving its holes unused. */
#define LEAST_SPARED_HEAP (4 * MIB)
enum { BLOCKS_PER_FREED_BLOCK = 8 };

static _Atomic uint8_t generation;
static atomic_bool is_shared, holds_parents_frees;

bool slab_is_inherited(const struct slab *slab) {
    return slabs_are_shared() && slab->generation != load_relaxed(&generation) &&
           slab->ready_blocks < slab->blocks;
}

void slabs_reset_in_child(void) {
    if (counter_get(heap_bytes) < LEAST_SPARED_HEAP) return;
    generation++;
    is_shared = holds_parents_frees = true;
}

bool slabs_are_shared(void) {
    return load_relaxed(&is_shared);
}

void slabs_end_sharing(void) {
    is_shared = false;
}

void slabs_end_sweep(void) {
    store_relaxed(&holds_parents_frees, false);
}

static void take_over(struct slab *slab) {
    slab->generation = load_relaxed(&generation);
    slab->freed_since_fork = 0;
}

void slab_note_taken(struct slab *slab) {
    slab->taken_from = true;
    take_over(slab);
}

static size_t word_count(unsigned size_class) {
    return slab_words_for(class_sizes[size_class]);
}

static void set_page_classes(heap_offset start, unsigned size_class) {
    for (heap_offset page = start; page < start + backend_slab_bytes(); page += PAGE_BYTES)
        store_relaxed(&heap.page_class[page / PAGE_BYTES], (uint8_t)size_class);
}

/* The frame has no shape until all the rest is in place. */
static void format(struct slab *slab, unsigned size_class, struct slab_word *words) {
    size_t size = class_sizes[size_class];
    slab->words = words;
    slab->ready = slab_words_ready(words, word_count(size_class));
    slab->size_class = (uint8_t)size_class;
    slab->blocks = slab->ready_blocks = (uint16_t)(backend_slab_bytes() / size);
    slab->ready_words = 0;
    store_relaxed(&slab->is_trimmed, false);
    slab->discarded_pages = 0;
    for (size_t word = 0; word < word_count(size_class); word++) {
        store_relaxed(&words[word].dead, UINT64_MAX);
        slab->ready[word] = slab_block_mask(slab, word);
        slab->ready_words |= (uint64_t)(slab->ready[word] != 0) << word;
    }
    set_page_classes(slab_start(slab), size_class);
    atomic_store(shape_entry(slab_start(slab)), shape_of(size, words));
    region_note(slab_start(slab), REGION_SLABS, true);
}

static void unformat(struct slab *slab) {
    atomic_store(shape_entry(slab_start(slab)), 0);
    slab_words_delete(slab->words, word_count(slab->size_class));
}

/* One call for a slab's pages costs less than a fault for each. It suits a thread that is filling
 * slab after slab, with blocks too short for it to leave a page untouched. */
static bool is_worth_populating(unsigned size_class) {
    enum { SLABS_OF_EVIDENCE = 4, LONGEST_BLOCK = 1088 };
    uint8_t *created = &this_thread.slabs_created[size_class];
    if (*created == SLABS_OF_EVIDENCE) return class_sizes[size_class] <= LONGEST_BLOCK;
    ++*created;
    return false;
}

struct slab *slab_create(unsigned size_class) {
    heap_offset start = backend_take_slab();
    if (start == NO_OFFSET) return NULL;
    struct slab_word *words = slab_words_new(word_count(size_class));
    if (words == NULL) {
        backend_return_slab(start);
        return NULL;
    }
    if (is_worth_populating(size_class))
        memory_advise(heap.base + start, backend_slab_bytes(), LINUX_MADV_POPULATE_WRITE);
    format(slab_at(start), size_class, words);
    return slab_at(start);
}

bool slab_change_class(struct slab *slab, unsigned size_class) {
    struct slab_word *words = slab_words_new(word_count(size_class));
    if (words == NULL) return false;
    unformat(slab);
    format(slab, size_class, words);
    return true;
}

void slab_destroy(struct slab *slab) {
    unformat(slab);
    set_page_classes(slab_start(slab), NOT_SMALL);
    backend_return_slab(slab_start(slab));
}

static heap_offset first_block_of_word(const struct slab *slab, size_t word) {
    return slab_start(slab) + word * WORD_BITS * class_sizes[slab->size_class];
}

/* They stop being dead last, when whoever is to have them is on record. */
static void remove_ready(struct slab *slab, size_t word, uint64_t bits, size_t count) {
    slab->ready[word] &= ~bits;
    if (slab->ready[word] == 0) slab->ready_words &= ~(UINT64_C(1) << word);
    slab->ready_blocks -= count;
    atomic_fetch_and_explicit(&slab->words[word].dead, ~bits, memory_order_release);
}

static size_t add_ready(struct slab *slab, size_t word, uint64_t bits) {
    /* A double free that stalls for a whole sweep can list a block twice. The count stays true. */
    bits &= ~slab->ready[word];
    if (bits == 0) return 0;
    size_t count = count_bits(bits);
    slab->ready[word] |= bits;
    slab->ready_words |= UINT64_C(1) << word;
    slab->ready_blocks += count;
    store_relaxed(&slab->is_trimmed, false);
    return count;
}

heap_offset slab_issue(struct slab *slab) {
    size_t word = lowest_bit(slab->ready_words), bit = lowest_bit(slab->ready[word]);
    remove_ready(slab, word, UINT64_C(1) << bit, 1);
    slab_note_taken(slab);
    store_relaxed(&slab->is_trimmed, false);
    slab->discarded_pages = 0;
    return first_block_of_word(slab, word) + bit * class_sizes[slab->size_class];
}

static uint64_t keep_lowest(uint64_t bits, size_t count) {
    uint64_t rest = bits;
    while (count-- > 0) rest &= rest - 1;
    return bits ^ rest;
}

/* A bin that has blocks of a word has the sole right to write its `unissued`. Relaxed will do: the
 * word is filled under the shard's lock, and zero is the last thing that its bin stores there. */
static bool is_in_a_bin(const struct slab *slab, size_t word) {
    return load_relaxed(&slab->words[word].unissued) != 0;
}

bool slab_can_fill_bin(const struct slab *slab) {
    for (uint64_t words = slab->ready_words; words != 0; words &= words - 1)
        if (!is_in_a_bin(slab, lowest_bit(words))) return true;
    return false;
}

size_t slab_fill_bin(struct slab *slab, struct cache_bin *bin, size_t wanted) {
    size_t taken = 0;
    uint64_t taken_words = 0;
    for (uint64_t words = slab->ready_words; words != 0 && taken < wanted; words &= words - 1) {
        size_t word = lowest_bit(words);
        if (is_in_a_bin(slab, word)) continue;
        uint64_t bits = slab->ready[word];
        size_t ready = count_bits(bits), count = smaller(ready, wanted - taken);
        if (count < ready) bits = keep_lowest(bits, count);
        store_relaxed(&slab->words[word].unissued, bits);
        remove_ready(slab, word, bits, count);
        taken_words |= UINT64_C(1) << word;
        taken += count;
    }
    if (taken == 0) return 0;
    size_t word = lowest_bit(taken_words);
    *bin = (struct cache_bin){load_relaxed(&slab->words[word].unissued), &slab->words[word],
                              first_block_of_word(slab, word), taken_words >> word >> 1};
    return taken;
}

size_t slab_take_back(struct slab *slab, struct cache_bin *bin) {
    uint64_t bits = bin->blocks;
    bin->blocks = 0;
    /* Dead first, so that they never look live. */
    atomic_fetch_or(&bin->word->dead, bits);
    atomic_store_explicit(&bin->word->unissued, 0, memory_order_release);
    return add_ready(slab, bin->word - slab->words, bits);
}

size_t slab_add_ready(struct slab *slab, const uint64_t *blocks) {
    size_t count = 0;
    for (size_t word = 0; word * WORD_BITS < slab->blocks; word++)
        count += add_ready(slab, word, blocks[word]);
    if (slab_is_inherited(slab) && !load_relaxed(&holds_parents_frees) &&
        (slab->freed_since_fork += count) >= slab->blocks / BLOCKS_PER_FREED_BLOCK)
        take_over(slab);
    return count;
}

static bool all_are_ready(const struct slab *slab, size_t first, size_t end) {
    for (; first < end; first = bitmap_next_word(first))
        if (~slab->ready[first / WORD_BITS] & bitmap_word_mask(first, end)) return false;
    return true;
}

unsigned slab_unused_pages(const struct slab *slab) {
    size_t size = class_sizes[slab->size_class];
    unsigned pages = 0;
    for (size_t start = 0; start < backend_slab_bytes(); start += PAGE_BYTES) {
        size_t end = smaller((start + PAGE_BYTES - 1) / size + 1, slab->blocks);
        if (all_are_ready(slab, start / size, end) &&
            page_state_at(slab_start(slab) + start) == PAGE_OPEN)
            pages |= 1U << (start / PAGE_BYTES);
    }
    return pages;
}

void slab_discard_pages(const struct slab *slab, unsigned pages) {
    while (pages != 0) {
        size_t first = lowest_bit(pages), count = lowest_bit(~(pages >> first));
        memory_discard(heap.base + slab_start(slab) + first * PAGE_BYTES, count * PAGE_BYTES);
        pages &= ~0U << (first + count);
    }
}
