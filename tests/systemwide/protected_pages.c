/* Each scenario takes the restrictions to apply before and after it protects its pages. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "restrictions.h"
#include "vm/paging.h"

enum { GUARD_INSTALL = 102, READ_WRITE = PROT_READ | PROT_WRITE };

static void hide_pointer(char *pages, size_t length, int protection) {
    restrict_to(arguments[0]);
    void *volatile *slot = (void **)(pages + length) - 1;
    hidden address = free_leaving_pointer(slot, VICTIM_BYTES, 0);
    CHECK(mprotect(pages, length, protection) == 0);
    restrict_to(arguments[1]);
    check_kept(address);
    CHECK(protection != PROT_NONE || !is_readable((void *)slot));

    /* The control: the same page, protected again without the pointer. */
    CHECK(syscall(SYS_mprotect, pages, length, READ_WRITE) == 0);
    *slot = NULL;
    CHECK(syscall(SYS_mprotect, pages, length, protection) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

SCENARIO(hidden_page) {
    hide_pointer(map_anonymous(PAGE, MAP_PRIVATE), PAGE, PROT_NONE);
}

SCENARIO(hidden_page_among_threads) {
    start_churner();
    stop_churner();
    hide_pointer(map_anonymous(8 * PAGE, MAP_PRIVATE), 8 * PAGE, PROT_NONE);
}

SCENARIO(hidden_heap_page) {
    hide_pointer(aligned_alloc(PAGE, 8 * PAGE), 8 * PAGE, PROT_NONE);
}

SCENARIO(hidden_shared_page) {
    hide_pointer(map_anonymous(PAGE, MAP_SHARED), PAGE, PROT_NONE);
}

SCENARIO(write_only_page) {
    hide_pointer(map_anonymous(PAGE, MAP_PRIVATE), PAGE, PROT_WRITE);
}

SCENARIO(execute_only_page) {
    hide_pointer(map_anonymous(PAGE, MAP_PRIVATE), PAGE, PROT_EXEC);
}

SCENARIO(hidden_region) {
    hide_pointer(map_anonymous(32 * MIB, MAP_PRIVATE), 32 * MIB, PROT_NONE);
}

SCENARIO(page_full_of_pointers) {
    const size_t count = PAGE / sizeof(void *);
    restrict_to(arguments[0]);
    void **page = (void **)map_anonymous(PAGE, MAP_PRIVATE);
    for (size_t i = 0; i < count; i++) page[i] = malloc(1);
    hidden address = free_leaving_pointer(page + count / 2, VICTIM_BYTES, 0);
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0 && mprotect(page, PAGE, PROT_NONE) == 0);
    restrict_to(arguments[1]);
    check_kept(address);
    CHECK(munmap(page, PAGE) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

static char *move_pages_to(char *pages, size_t length, size_t new_length) {
    char *place = map_anonymous(new_length, MAP_PRIVATE);
    CHECK(mremap(pages, length, new_length, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
    return place;
}

/* The second page has a record of several nodes, and is cut off as the control. */
SCENARIO(moved_hidden_page) {
    keep_to_one_cpu(); /* The kernel does not cool a page that is new on another CPU. */
    restrict_to(arguments[0]);
    char *pages = map_anonymous(2 * PAGE, MAP_PRIVATE);
    void **second = (void **)(pages + PAGE);
    for (size_t i = 0; i < 64; i++) second[i] = malloc(1);
    hidden first_address = free_leaving_pointer((void **)pages, VICTIM_BYTES, 0);
    hidden second_address = free_leaving_pointer(second + 32, VICTIM_BYTES, 0);
    CHECK(mprotect(pages, 2 * PAGE, PROT_NONE) == 0);
    restrict_to(arguments[1]);
    CHECK(mremap(pages, 2 * PAGE, SIZE_MAX / 2, MREMAP_MAYMOVE) == MAP_FAILED);
    pages = move_pages_to(pages, 2 * PAGE, 3 * PAGE);
    pages = (char *)syscall(SYS_mremap, pages, 3 * PAGE, 64 * MIB, MREMAP_MAYMOVE);
    CHECK(pages != MAP_FAILED);
    check_kept(first_address);
    check_kept(second_address);
    pages = move_pages_to(pages, 64 * MIB, PAGE);
    CHECK(is_reissued(second_address, VICTIM_BYTES));
    check_kept(first_address);
    CHECK(munmap(pages, PAGE) == 0);
    CHECK(is_reissued(first_address, VICTIM_BYTES));
}

/* Each of these calls leaves the page where it was. Sweeps may then fail, but must not miss it. */
SCENARIO(hidden_page_outlives_a_call) {
    char *page = map_anonymous(PAGE, MAP_PRIVATE), *other = map_anonymous(PAGE, MAP_PRIVATE);
    restrict_to(arguments[0]);
    keep_slab_of(VICTIM_BYTES);
    hidden address = free_leaving_pointer((void **)page, VICTIM_BYTES, 0);
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
    if (strcmp(arguments[1], "mmap") == 0)
        CHECK(mmap(page, PAGE, READ_WRITE, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
    else
        CHECK(mremap(other, PAGE, PAGE, MREMAP_FIXED, page) == MAP_FAILED);
    CHECK(!is_reissued(address, VICTIM_BYTES));
    CHECK(mprotect(page, PAGE, READ_WRITE) == 0);
    memset(page, 0, PAGE);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

SCENARIO(second_view_of_a_hidden_page) {
    char *page = map_anonymous(PAGE, MAP_SHARED);
    restrict_to(arguments[0]);
    keep_slab_of(VICTIM_BYTES);
    hidden address = free_leaving_pointer((void **)page, VICTIM_BYTES, 0);
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
    bool is_copy = strcmp(arguments[1], "copy") == 0;
    char *second = is_copy ? mremap(page, 0, PAGE, MREMAP_MAYMOVE)
                           : mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    CHECK(second != MAP_FAILED && munmap(is_copy ? page : second, PAGE) == 0);
    CHECK(!is_reissued(address, VICTIM_BYTES));
    CHECK(munmap(is_copy ? second : page, PAGE) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

SCENARIO(hidden_page_cut_off) {
    restrict_to(arguments[0]);
    char *pages = map_anonymous(2 * PAGE, MAP_PRIVATE);
    hidden address = free_leaving_pointer((void **)(pages + PAGE), VICTIM_BYTES, 0);
    CHECK(mprotect(pages, 2 * PAGE, PROT_NONE) == 0);
    check_kept(address);
    CHECK(mremap(pages, 2 * PAGE, PAGE, 0) == pages && mremap(pages, PAGE, 2 * PAGE, 0) == pages);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

SCENARIO(mapping_longer_than_its_file) {
    int file = open("file", O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0 && ftruncate(file, PAGE) == 0);
    void *volatile *slot = mmap(NULL, 4 * PAGE, READ_WRITE, MAP_PRIVATE, file, 0);
    CHECK(slot != MAP_FAILED);
    restrict_to(arguments[0]);
    hidden address = free_leaving_pointer(slot, VICTIM_BYTES, 0);
    check_kept(address);
    *slot = NULL;
    CHECK(is_reissued(address, VICTIM_BYTES));
}

static atomic_bool moves_are_over;

static void *keep_moving(void *page) {
    while (!moves_are_over) page = move_pages_to(page, PAGE, PAGE);
    return page;
}

SCENARIO(hidden_page_that_keeps_moving) {
    restrict_to(arguments[0]);
    void *page = map_anonymous(PAGE, MAP_PRIVATE);
    hidden address = free_leaving_pointer(page, VICTIM_BYTES, 0);
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
    pthread_t mover = start_thread(keep_moving, page);
    uint64_t complete_before = counters().sweeps;
    for (int i = 0; i < 20; i++) CHECK(!is_reissued(address, VICTIM_BYTES));
    CHECK(counters().sweeps > complete_before);
    moves_are_over = true;
    page = join_thread(mover);
    check_kept(address);
    CHECK(munmap(page, PAGE) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

/* What one page of page-table entries maps. */
#define HUGE_PAGE (PAGE / sizeof(uint64_t) * PAGE)

/* The first page of a huge page's range, in a reservation. */
static char *commit_first_page(void) {
    char *page =
        mmap(NULL, 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(page != MAP_FAILED);
    page += -(uintptr_t)page & (HUGE_PAGE - 1);
    CHECK(mprotect(page, PAGE, READ_WRITE) == 0);
    return memset(page, 1, PAGE);
}

/* Each readable range that becomes huge shows that khugepaged has come round. */
static void await_khugepaged(void) {
    for (int round = 0; round < 3; round++) {
        char *control = commit_first_page();
        CHECK(mprotect(control, HUGE_PAGE, READ_WRITE) == 0);
        while (!is_in_page_tables(control + PAGE)) usleep(10000);
    }
}

SCENARIO(hidden_page_in_a_reservation) {
    keep_to_one_cpu();
    restrict_to(arguments[0]);
    char *page = commit_first_page();
    hidden address = free_leaving_pointer((void **)page, VICTIM_BYTES, 0);
    CHECK(mprotect(page, PAGE, PROT_NONE) == 0);
    await_khugepaged();
    restrict_to(arguments[1]);
    check_kept(address);
    CHECK(munmap(page, PAGE) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

/* As glibc 2.42 guards a stack. */
SCENARIO(guard_region) {
    restrict_to(arguments[0]);
    char *stack = map_anonymous(8 * PAGE, MAP_PRIVATE);
    if (madvise(stack, PAGE, GUARD_INSTALL) != 0) skip("no guard regions");
    hidden address = free_leaving_pointer((void **)(stack + PAGE), VICTIM_BYTES, 0);
    restrict_to(arguments[1]);
    check_kept(address);
    memset(stack + PAGE, 0, PAGE);
    CHECK(is_reissued(address, VICTIM_BYTES));
}

SCENARIO(failed_protection_changes_nothing) {
    enum { UNALLOCATED_KEY = 15 };
    start_churner();
    stop_churner();
    volatile char *page = memset(map_anonymous(PAGE, MAP_PRIVATE), 1, PAGE);
    CHECK(pkey_mprotect((void *)page, PAGE, PROT_NONE, UNALLOCATED_KEY) == -1);
    CHECK(++*page == 2);
}

/* The first region shows that /proc/self/mem reads such pages. For the second it does not. */
SCENARIO(hidden_regions_around_restriction) {
    char *first = map_anonymous(MIB, MAP_PRIVATE);
    CHECK(mprotect(first, MIB, PROT_NONE) == 0 && munmap(first, MIB) == 0);
    hide_pointer(map_anonymous(32 * MIB, MAP_PRIVATE), 32 * MIB, PROT_NONE);
}

/* The range is too long for a record. Then nothing can read it, and mincore calls it absent. */
SCENARIO(unrecorded_page_in_swap) {
    char *page = map_anonymous(MIB, MAP_PRIVATE);
    keep_slab_of(VICTIM_BYTES);
    hidden address = free_leaving_pointer((void **)page, VICTIM_BYTES, 0);
    for (int turn = 0; !page_out(page); turn++) {
        CHECK(turn < 100 && usleep(20000) == 0);
        /* It stayed in the swap cache during the write. Mapped again and clean, it can leave. */
        (void)*(volatile char *)(page + PAGE - 1);
    }
    CHECK(mprotect(page, MIB, PROT_NONE) == 0);
    restrict_to(arguments[0]);
    CHECK(!is_reissued(address, VICTIM_BYTES));
    CHECK(munmap(page, MIB) == 0);
    CHECK(is_reissued(address, VICTIM_BYTES));
}
