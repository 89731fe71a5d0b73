/* What freed=keep does with single blocks. */
#include <malloc.h>
#include <sys/syscall.h>

#include "arch/own_syscall.h"
#include "preload/support.h"

enum { LARGEST_KEPT = 120 * KIB };

static void (*volatile release)(void *) = free;
static void *volatile kept;

static void sweep_and_churn(void) {
    for (int i = 0; i < 2; i++) {
        scrub();
        CHECK(sweep() == 0);
        churn(256 * KIB);
    }
    malloc_trim(0);
}

SCENARIO(contents_outlast_sweeps) {
    enum { MOST_BLOCKS = 100 };
    static char *blocks[MOST_BLOCKS];
    static size_t sizes[MOST_BLOCKS];
    size_t count = 0;
    for (size_t size = 1; size < LARGEST_KEPT; size += 1 + size / 6, count++) {
        sizes[count] = size;
        blocks[count] = memset(malloc(size), 0x5a, size);
        if (count % 2 == 0 || size > 8 * KIB)
            release(blocks[count]);
        else
            release(realloc(opaque(blocks[count]), 8 * size + 64));
        CHECK(is_filled(blocks[count], 0x5a, size));
    }
    sweep_and_churn();
    while (count-- > 0) CHECK(is_filled(blocks[count], 0x5a, sizes[count]));
}

static NOINLINE void free_and_reissue_all(size_t size) {
    size_t count = 4 * MIB / (size + 48) + 8, reissued = 0;
    hidden *blocks = (hidden *)map_anonymous(count * sizeof *blocks, MAP_PRIVATE);
    hidden lowest = UINTPTR_MAX, highest = 0;
    for (size_t i = 0; i < count; i++) {
        char *block = malloc(size);
        blocks[i] = HIDE(memset(block, 0x5a, malloc_usable_size(block)));
        lowest = blocks[i] < lowest ? blocks[i] : lowest;
        highest = blocks[i] > highest ? blocks[i] : highest;
    }
    /* Every seventh stays, so that pages are not simply given back. */
    for (size_t i = 0; i < count; i++)
        if (i % 7 != 0) release(REVEAL(blocks[i]));
    CHECK(sweep() == 0);
    for (size_t i = 0; i < count; i++) {
        char *block = i % 2 == 0 ? malloc(size) : realloc(malloc(1), size);
        CHECK(is_filled(block, 0, malloc_usable_size(block)));
        reissued += HIDE(block) >= lowest && HIDE(block) <= highest;
    }
    CHECK(reissued > 0);
}

SCENARIO(new_owners_see_no_old_contents) {
    for (size_t size = 8; size < 6 * MIB; size *= 5) free_and_reissue_all(size);
}

/* The rest are for the default `unmap`. */

SCENARIO(long_blocks_lose_their_pages) {
    char *block = kept = memset(malloc(128 * KIB), 1, 128 * KIB);
    release(block);
    CHECK(!is_readable(block));
}

static NOINLINE hidden free_protected_link(int protection) {
    void *volatile *link = kept = aligned_alloc(PAGE, 2 * PAGE);
    hidden address = free_leaving_pointer(link, 3000, 0);
    link[1] = (void *)link;
    CHECK(mprotect((void *)link, PAGE, protection) == 0);
    release((void *)link);
    return address;
}

/* The block also points to itself, which must not keep it. */
SCENARIO(tracing_crosses_protected_pages) {
    static const int protections[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE};
    keep_slab_of(3000);
    for (size_t i = 0; i < sizeof protections / sizeof *protections; i++) {
        hidden address = free_protected_link(protections[i]);
        CHECK(!is_reissued(address, 3000));
        CHECK(is_filled(REVEAL(address), 0x5a, 3000));
        scrub();
        kept = NULL;
        CHECK(is_reissued(address, 3000));
    }
    for (int i = 0; i < 50; i++) {
        char *block = aligned_alloc(PAGE, 2 * PAGE);
        CHECK(is_filled(block, 0, 2 * PAGE));
        memset(opaque(block), 1, 2 * PAGE);
    }
}

/* As when code is written to a small block, and its whole page is protected. */
static void check_waits_on_protected_page(int (*protect)(void *, size_t, int), int protection) {
    enum { SIZE = 1500 };
    keep_slab_of(SIZE);
    volatile hidden address = free_leaving_pointer(&kept, SIZE, 0);
    kept = NULL;
    /* Hiding turns rounding down into rounding up. */
    volatile hidden page = address | (PAGE - 1);
    CHECK(protect(REVEAL(page), PAGE, protection) == 0);
    scrub();
    CHECK(sweep() == 0 && counters().pinned_bytes >= SIZE);
    CHECK(protect(REVEAL(page), PAGE, PROT_READ | PROT_WRITE) == 0);
    CHECK(is_reissued(address, SIZE));
    CHECK(is_filled(REVEAL(address), 0, SIZE));
}

SCENARIO(a_block_on_a_read_only_page_waits) {
    check_waits_on_protected_page(mprotect, PROT_READ);
}

static int protect_unseen(void *address, size_t length, int protection) {
    return (int)call_without_libc(SYS_mprotect, (long)address, (long)length, protection);
}

SCENARIO(a_page_that_is_protected_behind_our_back_is_not_written) {
    check_waits_on_protected_page(protect_unseen, PROT_READ);
}
