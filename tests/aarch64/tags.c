/* The processor ignores an address's top byte, so a correct program may leave a tag there. */
#include <dlfcn.h>
#include <malloc.h>

#include "preload/support.h"

static void *volatile kept;
static void (*volatile release)(void *) = free;

static void *with_tag(void *pointer, uintptr_t tag) {
    return opaque((void *)((uintptr_t)pointer << 8 >> 8 | tag << 56));
}

static size_t size(void) {
    return strtoul(arguments[0], NULL, 0);
}

static uintptr_t tag(void) {
    return strtoul(arguments[1], NULL, 0);
}

static NOINLINE hidden dispose_of_tagged(void (*dispose)(void *)) {
    keep_slab_of(size());
    kept = memset(malloc(size()), 1, size());
    volatile hidden address = HIDE(kept);
    dispose(with_tag(kept, tag()));
    CHECK(!is_readable(kept) || is_filled(kept, 0, size()));
    return address;
}

static void check_is_quarantined_by(void (*dispose)(void *)) {
    hidden address = dispose_of_tagged(dispose);
    CHECK(!is_reissued(address, size()));
    kept = NULL;
    CHECK(is_reissued(address, size()));
}

/* These take SIZE TAG. */

SCENARIO(tagged_free) {
    check_is_quarantined_by(release);
}

static void free_with_size(void *block) {
    void (*free_sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    free_sized(block, size());
}

SCENARIO(tagged_sized_free) {
    check_is_quarantined_by(free_with_size);
}

SCENARIO(tagged_delete) {
    check_is_quarantined_by(dlsym(RTLD_DEFAULT, "_ZdlPv"));
}

static void move_by_realloc(void *block) {
    char *moved = realloc(block, 30 * size());
    CHECK(moved != NULL && is_filled(moved, 1, size()));
}

SCENARIO(tagged_realloc) {
    check_is_quarantined_by(move_by_realloc);
}

SCENARIO(tagged_realloc_in_place) {
    char *block = memset(malloc(size()), 1, size());
    char *resized = realloc(with_tag(block, tag()), size() - 1);
    CHECK(with_tag(resized, 0) == block && is_filled(resized, 1, size() - 1));
    free(resized);
}

SCENARIO(tagged_usable_size) {
    char *block = malloc(size());
    CHECK(malloc_usable_size(with_tag(block, tag())) == malloc_usable_size(block));
    free(block);
}

/* The controls: each of these makes one bad call. */

SCENARIO(double_free_with_another_tag) {
    kept = malloc(size());
    release(with_tag(kept, tag()));
    release(with_tag(kept, tag() ^ 1));
}

SCENARIO(free_with_a_bit_below_the_tag) {
    kept = memset(malloc(size()), 1, size());
    release(with_tag((void *)((uintptr_t)kept | (uintptr_t)1 << 54), tag()));
    CHECK(is_filled(kept, 1, size()));
}

/* keep|drop. The kernel takes a tagged address in mprotect. Without /proc, only the library's
 * record of the call shows what the page holds. */
SCENARIO(page_protected_through_a_tag) {
    enum { SIZE = 3000 };
    if (chroot(".") != 0) skip("needs root");
    void *volatile *page = (void **)map_anonymous(PAGE, MAP_PRIVATE);
    keep_slab_of(SIZE);
    hidden address = free_leaving_pointer(page, SIZE, 0);
    if (strcmp(arguments[0], "drop") == 0) *page = NULL;
    CHECK(mprotect(with_tag((void *)page, 0x5a), PAGE, PROT_NONE) == 0);
    puts(is_reissued(address, SIZE) ? "reissued" : "withheld");
}

SCENARIO(fault_through_a_tag) {
    release(kept = with_tag(malloc(MIB), 0x5a));
    scrub();
    ((volatile char *)kept)[5000] = 1;
}
