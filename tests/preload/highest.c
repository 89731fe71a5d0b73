/* PLACE proc|no_proc keep|drop: the only pointer is in the last word of a page near the top of the
 * address space. Prints what became of the block. With "drop" the word is zero: the control. */
#include "support.h"

enum { SIZE = 3000, WIDEST_ADDRESS_BITS = 56 };

static void report_from(char *page) {
    if (strcmp(arguments[0], "no_proc") == 0 && chroot(".") != 0) skip("needs root");
    void *volatile *slot = (void **)(page + PAGE) - 1;
    keep_slab_of(SIZE);
    hidden address = free_leaving_pointer(slot, SIZE, 0);
    if (strcmp(arguments[1], "drop") == 0) *slot = NULL;
    puts(is_reissued(address, SIZE) ? "reissued" : "withheld");
}

static char *map_page(uintptr_t address, int flags) {
    return mmap((void *)address, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
                -1, 0);
}

/* Fails if the address space ends lower. x86-64 never gives out its last page. */
static char *map_highest_below(uintptr_t limit) {
    for (uintptr_t address = limit - PAGE;; address -= PAGE) {
        char *page = map_page(address, MAP_FIXED_NOREPLACE);
        if (page != MAP_FAILED || (errno != EEXIST && address < limit - PAGE)) return page;
    }
}

SCENARIO(last_usual_page) {
    char *page = map_highest_below(usual_address_limit());
    CHECK(page != MAP_FAILED);
    report_from(page);
}

/* A kernel with 52 or 56 bits of address uses the extra ones only for a program that asks. */
static char *map_above_usual_limit(void) {
    char *page = map_page(2 * usual_address_limit(), 0);
    CHECK(page != MAP_FAILED);
    if ((uintptr_t)page < usual_address_limit()) skip("the kernel has no wider addresses to give");
    return page;
}

SCENARIO(hinted_wide_page) {
    report_from(map_above_usual_limit());
}

SCENARIO(last_wide_page) {
    CHECK(munmap(map_above_usual_limit(), PAGE) == 0);
    char *page = MAP_FAILED;
    for (uintptr_t limit = (uintptr_t)1 << WIDEST_ADDRESS_BITS; page == MAP_FAILED; limit /= 2) {
        CHECK(limit > usual_address_limit());
        page = map_highest_below(limit);
    }
    report_from(page);
}
