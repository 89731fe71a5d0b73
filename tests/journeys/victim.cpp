/* The freed block, and the watch for its address. */
#include <algorithm>
#include <atomic>

#include "journey.h"

enum { TAG_SHIFT = 47, SMALLEST_VICTIM = 128 };
enum { LOOK_BYTES = 96 * KIB, FEWEST_LOOKS = 3, SEARCH_BYTES = 2 * MIB, FEWEST_SEARCHES = 200 };

hidden cargo, untagged_cargo;
static volatile hidden victim;
static size_t victim_bytes;
static std::atomic<bool> reissued;

/* The barrier keeps the compiler from undoing the disguise to simplify the arithmetic after it. */
static hidden hide(void *block) {
    return (hidden)opaque((void *)HIDE(opaque(block)));
}

/* Live neighbours keep its memory from being merged, and so from going to another size. */
static hidden allocate_between_neighbours(size_t bytes) {
    for (hidden below = 0, middle = 0;;) {
        hidden above = hide(malloc(bytes));
        CHECK(above != HIDE(nullptr));
        if (below - middle < 2 * bytes && middle - above < 2 * bytes) return middle;
        below = middle;
        middle = above;
    }
}

NOINLINE void allocate_victim(size_t bytes, size_t offset, uintptr_t tag, bool is_control) {
    static int decoy;
    CHECK(bytes >= SMALLEST_VICTIM && offset <= bytes);
    hidden address = allocate_between_neighbours(bytes);
    untagged_cargo = is_control ? HIDE(&decoy) : address - offset;
    cargo = untagged_cargo ^ tag << TAG_SHIFT;
    victim_bytes = bytes;
    victim = address;
}

NOINLINE void free_victim() {
    free(REVEAL(victim));
}

NOINLINE void *checked(void *block, size_t bytes) {
    CHECK(block != nullptr);
    hidden start = hide(block);
    /* Hiding reverses the order. */
    if (start - victim < bytes || victim - start < victim_bytes) reissued = true;
    return block;
}

bool was_reissued() {
    return reissued;
}

static hidden allocate_like_victim() {
    return hide(checked(malloc(victim_bytes), victim_bytes));
}

void look_for_victim() {
    static hidden blocks[LOOK_BYTES / SMALLEST_VICTIM];
    size_t count = 0, most = std::max<size_t>(LOOK_BYTES / victim_bytes, FEWEST_LOOKS);
    while (!reissued && count < most) blocks[count++] = allocate_like_victim();
    while (count > 0) free(REVEAL(blocks[--count]));
}

/* The blocks are never freed, or they would stand before the victim in the next search. */
void search_for_victim() {
    size_t most = std::max<size_t>(SEARCH_BYTES / victim_bytes, FEWEST_SEARCHES);
    for (size_t count = 0; !reissued && count < most; count++) allocate_like_victim();
}
