/* Allocates one size until RLIMIT_AS is reached, and looks at what that leaves behind. */
#include <malloc.h>

#include "chain.h"
#include "footprint.h"

static void exhaust(struct chain *chain, size_t room) {
    limit_growth("as", room);
    /* The bound only ends a run in which the limit does not bite. */
    chain_grow(chain, 2 * room);
    CHECK(chain->count > 0 && chain->usable_bytes < 2 * room);
}

/* Arguments: the size that is held, and the size that memory runs out on. */
SCENARIO(held_block) {
    enum { FILLING = 0x7e };
    size_t size = number_argument(0);
    char *held = opaque(malloc(size));
    CHECK(held != NULL);
    size_t usable = malloc_usable_size(held);
    memset(held, FILLING, usable);

    struct chain others = {.size = number_argument(1), .filled = true};
    exhaust(&others, 8 * MIB);
    lift_limit();
    CHECK(malloc_usable_size(held) == usable && is_filled(held, FILLING, usable));
    held = realloc(held, 3 * usable);
    CHECK(held != NULL && is_filled(held, FILLING, usable));
    free(held);
    chain_check(&others);
    chain_free_newest(&others, others.count);
}

/* Arguments: the room, the size, "filled" or "touched", and "newest" or "alternate". No sweep is
 * asked for: malloc has to think of that. */
SCENARIO(half_freed) {
    struct chain chain = {.size = number_argument(1), .filled = !strcmp(arguments[2], "filled")};
    exhaust(&chain, number_argument(0));
    size_t full = chain.usable_bytes;
    if (strcmp(arguments[3], "newest") == 0)
        chain_free_newest(&chain, chain.count / 2);
    else
        chain_thin(&chain, 2);
    size_t kept = chain.usable_bytes;
    scrub();
    chain_grow(&chain, full);
    chain_check(&chain);
    printf("freed=%zu regained=%zu\n", full - kept, chain.usable_bytes - kept);
}

SCENARIO(room_in_first_gibibyte) {
    const size_t gibibyte = KIB * MIB;
    void *block = malloc(1);
    printf("room=%zu\n", gibibyte - (uintptr_t)block % gibibyte);
    free(block);
}

/* Arguments: the room, the size that is freed, and the size that is wanted then. */
SCENARIO(all_freed) {
    struct chain first = {.size = number_argument(1)}, second = {.size = number_argument(2)};
    exhaust(&first, number_argument(0));
    size_t freed = first.usable_bytes;
    chain_free_newest(&first, first.count);
    scrub();
    chain_grow(&second, freed);
    chain_check(&second);
    printf("freed=%zu regained=%zu\n", freed, second.usable_bytes);
}

/* Arguments: the bytes to fill, and the size. Under a limit, freed pages are unmapped. */
SCENARIO(mappings_after_freeing) {
    size_t bytes = number_argument(0), before = count_lines("/proc/self/maps");
    struct chain chain = {.size = number_argument(1)};
    limit_growth("as", bytes + bytes / 2);
    chain_grow(&chain, bytes);
    CHECK(chain.usable_bytes >= bytes);
    chain_free_newest(&chain, chain.count);
    scrub();
    CHECK(sweep() == 0);
    malloc_trim(0);
    printf("mappings=%zu\n", count_lines("/proc/self/maps") - before);
    CHECK(opaque(malloc(bytes)) != NULL);
}
