#include "ledger.h"

enum { PINS = 32 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block live[MOST_SLOTS];
static bool taken[MOST_SLOTS];
static struct pin {
    void *volatile pointer;
    hidden start;
    size_t size;
} pins[PINS];
static size_t slots_used, pins_made, reissued;
static bool pins_are_hidden;

static bool overlaps(struct block block, const void *start, size_t size) {
    uintptr_t one = (uintptr_t)block.start, other = (uintptr_t)start;
    return one < other + size && other < one + block.usable;
}

struct block ledger_take(size_t *slot, size_t slots) {
    pthread_mutex_lock(&lock);
    while (taken[*slot]) *slot = (*slot + 1) % slots;
    taken[*slot] = true;
    if (*slot >= slots_used) slots_used = *slot + 1;
    struct block block = live[*slot];
    live[*slot] = (struct block){0};
    pthread_mutex_unlock(&lock);
    return block;
}

static void check_is_apart(struct block block) {
    for (size_t i = 0; i < slots_used; i++) CHECK(!overlaps(block, live[i].start, live[i].usable));
    for (struct pin *pin = pins; pin < pins + PINS; pin++) {
        if (pin->size == 0 || !overlaps(block, REVEAL(pin->start), pin->size)) continue;
        if (!pins_are_hidden) fail(__FILE__, __LINE__, "a block was reissued under a pointer");
        reissued++;
        pin->size = 0;
    }
}

void ledger_put(size_t slot, struct block block) {
    pthread_mutex_lock(&lock);
    if (block.start != NULL) check_is_apart(block);
    live[slot] = block;
    taken[slot] = false;
    pthread_mutex_unlock(&lock);
}

void ledger_pin(struct block block, size_t offset) {
    pthread_mutex_lock(&lock);
    pins[pins_made++ % PINS] = (struct pin){pins_are_hidden ? NULL : block.start + offset,
                                            HIDE(block.start), block.usable};
    pthread_mutex_unlock(&lock);
}

void ledger_seek_pinned_blocks(void) {
    enum { SOUGHT = 4 };
    size_t sought = 0;
    for (struct pin *pin = pins; pin < pins + PINS && sought < SOUGHT; pin++) {
        if (pin->size == 0) continue;
        reissued += is_reissued(pin->start, pin->size);
        sought++;
    }
}

void ledger_unpin_all(void) {
    memset(pins, 0, sizeof pins);
}

void ledger_hide_pins(void) {
    pins_are_hidden = true;
}

size_t ledger_reissued(void) {
    return reissued;
}
