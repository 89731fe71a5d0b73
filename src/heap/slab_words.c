/* Room is given in whole cache lines, and reused only for as many lines. So what was once a
 * slab_word always is one, and a bad free that holds an old shape cannot reach anything else. */
#include "heap/slab_words.h"

#include "os/lock.h"

#define GROWTH_BYTES (64 * KIB)
#define BYTES_PER_WORD (sizeof(struct slab_word) + sizeof(uint64_t))
#define LINES_FOR(count) (((count)*BYTES_PER_WORD + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES)

static struct lock lock;
/* By length in lines. Each links to the next through its first ready word. */
static struct slab_word *unused[LINES_FOR(MOST_SLAB_WORDS) + 1];
static size_t used_bytes, mapped_bytes;

uint64_t *slab_words_ready(struct slab_word *words, size_t count) {
    return (uint64_t *)(words + LINES_FOR(count) * CACHE_LINE_BYTES / BYTES_PER_WORD);
}

static struct slab_word *take_untouched(size_t bytes) {
    if (used_bytes + bytes > mapped_bytes) {
        if (layout_extend_store(STORE_SLAB_WORDS, GROWTH_BYTES) == NULL) return NULL;
        mapped_bytes += GROWTH_BYTES;
    }
    struct slab_word *words = heap.slab_words + used_bytes / sizeof *words;
    used_bytes += bytes;
    return words;
}

struct slab_word *slab_words_new(size_t count) {
    lock_acquire(&lock);
    struct slab_word *words = unused[LINES_FOR(count)];
    if (words != NULL)
        unused[LINES_FOR(count)] = (struct slab_word *)*slab_words_ready(words, count);
    else
        words = take_untouched(LINES_FOR(count) * CACHE_LINE_BYTES);
    lock_release(&lock);
    return words;
}

void slab_words_delete(struct slab_word *words, size_t count) {
    lock_acquire(&lock);
    *slab_words_ready(words, count) = (uintptr_t)unused[LINES_FOR(count)];
    unused[LINES_FOR(count)] = words;
    lock_release(&lock);
}
