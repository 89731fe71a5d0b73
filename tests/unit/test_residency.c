#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/syscall.h"
#include "proc/residency.h"
#include "unit.h"

/* More than any method takes in one batch. */
enum { PAGES = 10000, FILE_PAGES = 16 };
enum method { SCAN_IOCTL, PAGEMAP, MINCORE, NO_METHOD };

static enum method method;
static bool written[PAGES], visited[PAGES];

static struct residency open_method(void) {
    if (method > SCAN_IOCTL) forbid(SYS_ioctl);
    if (method > PAGEMAP) forbid(SYS_pread64);
    if (method > MINCORE) forbid(SYS_mincore);
    struct residency residency;
    residency_open(&residency);
    assert_int_equal(residency.has_scan_ioctl, method == SCAN_IOCTL);
    assert_int_equal(residency.pagemap >= 0, method <= PAGEMAP);
    return residency;
}

static void note(struct span span, void *start) {
    for (uintptr_t page = span.start; page < span.end; page += PAGE_BYTES) {
        size_t index = (page - (uintptr_t)start) / PAGE_BYTES;
        assert_true(index < PAGES && !visited[index]);
        visited[index] = true;
    }
}

static bool visit(struct residency *residency, char *pages, size_t count, enum mapping_kind kind) {
    memset(visited, 0, sizeof visited);
    struct mapping mapping = {.span = span_of_pages(pages, count), .kind = kind};
    return residency_visit(residency, &mapping, note, pages);
}

static void write_some(char *pages, size_t count) {
    memset(written, 0, sizeof written);
    for (size_t i = 0; i < count; i++) {
        written[i] = i == 0 || i == count - 1 || random_below(4) == 0;
        if (written[i]) pages[i * PAGE_BYTES] = 1;
    }
}

static void check_anonymous_pages(struct residency *residency) {
    enum { HOLE = 4090, HOLE_PAGES = 11 };
    char *pages = map_pages(PAGES);
    write_some(pages, PAGES);
    munmap(pages + HOLE * PAGE_BYTES, HOLE_PAGES * PAGE_BYTES);
    memset(written + HOLE, false, HOLE_PAGES);
    mprotect(pages, 100 * PAGE_BYTES, PROT_NONE);
    /* The second look would see whatever the first had populated. */
    for (int look = 0; look < 2; look++) {
        assert_true(visit(residency, pages, PAGES, MAPPING_ANONYMOUS));
        assert_memory_equal(visited, written, sizeof written);
    }
    for (size_t i = 0; i < PAGES; i += 7)
        assert_int_equal(residency_page_contents(residency, (uintptr_t)pages + i * PAGE_BYTES),
                         written[i] ? PAGE_HOLDS_DATA : PAGE_IS_EMPTY);
    assert_int_equal(residency_misses_swap(residency, &(struct mapping){.kind = MAPPING_ANONYMOUS}),
                     method == MINCORE);
}

static char *map_file(int sharing) {
    int file = memfd_create("pages", 0);
    assert_int_equal(ftruncate(file, FILE_PAGES * PAGE_BYTES), 0);
    return mmap(NULL, FILE_PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, sharing, file, 0);
}

static void check_private_file(struct residency *residency) {
    char *pages = map_file(MAP_PRIVATE);
    for (size_t i = 0; i < FILE_PAGES; i++) assert_int_equal(pages[i * PAGE_BYTES], 0);
    write_some(pages, FILE_PAGES);
    assert_true(visit(residency, pages, FILE_PAGES, MAPPING_PRIVATE_FILE));
    /* mincore cannot tell a written page from one that was only read. */
    for (size_t i = 0; i < FILE_PAGES; i++)
        assert_int_equal(visited[i], written[i] || method == MINCORE);
}

static void check_shared_memory(struct residency *residency) {
    char *pages = map_file(MAP_SHARED);
    write_some(pages, FILE_PAGES);
    /* The data stays, but leaves our page tables, as it does in a fork child. */
    madvise(pages, FILE_PAGES * PAGE_BYTES, MADV_DONTNEED);
    const enum mapping_kind kinds[] = {MAPPING_SHARED_MEMORY, MAPPING_SHARED_FILE};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        assert_true(visit(residency, pages, FILE_PAGES, kinds[kind]));
        for (size_t i = 0; i < FILE_PAGES; i++) assert_true(visited[i] || !written[i]);
    }
}

static void check_method(void) {
    struct residency residency = open_method();
    check_anonymous_pages(&residency);
    check_private_file(&residency);
    check_shared_memory(&residency);
    residency_close(&residency);
}

static bool kernel_has_scan_ioctl(void) {
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    bool known = ioctl(pagemap, LINUX_PAGEMAP_SCAN, NULL) < 0 && errno == EFAULT;
    close(pagemap);
    return known;
}

TEST(the_scan_ioctl_finds_the_written_pages) {
    if (!kernel_has_scan_ioctl()) skip();
    method = SCAN_IOCTL;
    in_child(check_method);
}

TEST(pagemap_finds_the_written_pages) {
    method = PAGEMAP;
    in_child(check_method);
}

TEST(mincore_finds_the_written_pages) {
    skip_without_a_kernel();
    method = MINCORE;
    in_child(check_method);
}

static void check_no_method(void) {
    struct residency residency = open_method();
    char *page = map_pages(1);
    assert_false(visit(&residency, page, 1, MAPPING_ANONYMOUS));
    assert_int_equal(residency_page_contents(&residency, (uintptr_t)page), PAGE_MAY_HOLD_DATA);
}

TEST(with_no_method_any_page_may_hold_data) {
    method = NO_METHOD;
    in_child(check_no_method);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scan_ioctl_finds_the_written_pages),
        cmocka_unit_test(pagemap_finds_the_written_pages),
        cmocka_unit_test(mincore_finds_the_written_pages),
        cmocka_unit_test(with_no_method_any_page_may_hold_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
