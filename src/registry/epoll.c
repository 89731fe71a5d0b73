#include "registry/epoll.h"

#include "barrier/barrier.h"
#include "registry/formats.h"
#include "registry/loose.h"
#include "registry/table.h"
#include "space/shadow.h"

/* The flags of a number's word. */
#define IS_POLLER (EPOLL_RECORD + 1)
/* A poller that dup made, so the number may have meant another instance when a record was made. */
#define IS_COPY (IS_POLLER << 1)

static struct table numbers = {.store = STORE_DESCRIPTORS};
static atomic_uint poller_copies;
static atomic_bool lost_track, is_shared;

static uint64_t word_at(int number) {
    _Atomic uint64_t *word = table_find(&numbers, (unsigned)number);
    return word != NULL ? *word : 0;
}

/* The old data becomes loose first, so that it is always in one place or the other. */
static void replace_record(_Atomic uint64_t *word, uint64_t record) {
    uint64_t old = *word;
    do {
        if (old & EPOLL_RECORD) loose_add(epoll_target_of(old));
    } while (!atomic_compare_exchange_weak(word, &old, (old & ~EPOLL_RECORD) | record));
}

static void set_flags(int number, uint64_t flags) {
    if ((word_at(number) & flags) == flags || heap_size() == 0) return;
    _Atomic uint64_t *word = table_reach(&numbers, (unsigned)number);
    if (word != NULL)
        *word |= flags;
    else
        epoll_lose_track();
}

bool epoll_is_in_use(void) {
    return numbers.used != 0;
}

void epoll_note_poller(int poller) {
    set_flags(poller, IS_POLLER);
}

void epoll_record(int poller, int descriptor, uint64_t data) {
    heap_offset target = heap_offset_in(data);
    bool in_heap = target < heap_size(), fits = in_heap && poller < 1 << POLLER_BITS;
    epoll_note_poller(poller);
    _Atomic uint64_t *word = fits ? table_reach(&numbers, (unsigned)descriptor)
                                  : table_find(&numbers, (unsigned)descriptor);
    /* Before, for an audit that is dropping records; and after, for a marking that has just begun.
     */
    barrier_mark_word(data);
    if (word != NULL)
        replace_record(word,
                       fits ? (uint64_t)poller << GRANULE_BITS | (target / GRANULE_BYTES + 1) : 0);
    if (in_heap && (word == NULL || !fits)) loose_add(target);
    barrier_mark_word(data);
}

void epoll_begin_removal(int poller, int descriptor, volatile uintptr_t *data) {
    uint64_t old = word_at(descriptor);
    *data = 0;
    bool matches =
        poller == ANY_POLLER ||
        ((old & EPOLL_RECORD) >> GRANULE_BITS == (uint64_t)poller && !(word_at(poller) & IS_COPY));
    if (!(old & EPOLL_RECORD) || !matches) return;
    *data = heap.base + epoll_target_of(old);
    if (!atomic_compare_exchange_strong(table_find(&numbers, descriptor), &old,
                                        old & ~EPOLL_RECORD))
        *data = 0;
}

void epoll_end_removal(volatile uintptr_t *data, bool succeeded) {
    if (*data == 0) return;
    succeeded ? barrier_mark_word(*data) : loose_add(*data - heap.base);
    *data = 0;
}

void epoll_note_reused(int number) {
    if (word_at(number) & EPOLL_RECORD) replace_record(table_find(&numbers, number), 0);
}

void epoll_note_duplicate(int original, int copy) {
    if (copy == original) return;
    epoll_note_reused(copy);
    if (!(word_at(original) & IS_POLLER)) return;
    set_flags(copy, IS_POLLER | IS_COPY);
    poller_copies++;
}

void epoll_note_passed(int descriptor) {
    if (word_at(descriptor) & IS_POLLER) epoll_lose_track();
}

void epoll_lose_track(void) {
    lost_track = true;
}

bool epoll_has_lost_track(void) {
    return lost_track;
}

void epoll_note_fork(void) {
    if (epoll_is_in_use()) is_shared = true;
}

bool epoll_is_shared(void) {
    return is_shared;
}

void epoll_reset_in_child(void) {
    lock_reset(&numbers.growth_lock);
    epoll_note_fork();
}

static bool points_to_candidate(uint64_t word) {
    return (word & EPOLL_RECORD) && shadow_is_candidate(epoll_target_of(word));
}

void epoll_visit(registry_visitor *visit, void *context) {
    for (size_t number = 0, used = numbers.used; number < used; number++) {
        uint64_t word = numbers.words[number];
        if (unlikely(points_to_candidate(word))) visit(epoll_target_of(word), context);
    }
}

void epoll_forget_unmarked(void) {
    for (size_t number = 0, used = numbers.used; number < used; number++) {
        uint64_t word = numbers.words[number];
        if (!points_to_candidate(word) || shadow_is_marked(epoll_target_of(word), GRANULE_BYTES))
            continue;
        /* A mark that has come meanwhile may be from a new record with the same data. */
        if (atomic_compare_exchange_strong(&numbers.words[number], &word, word & ~EPOLL_RECORD) &&
            shadow_is_marked(epoll_target_of(word), GRANULE_BYTES))
            loose_add(epoll_target_of(word));
    }
}

bool epoll_visit_pollers(poller_visitor *visit, void *context) {
    unsigned copies = poller_copies;
    for (size_t number = 0; number < numbers.used; number++)
        if ((numbers.words[number] & IS_POLLER) && !visit((int)number, context)) return false;
    return poller_copies == copies && !lost_track;
}
