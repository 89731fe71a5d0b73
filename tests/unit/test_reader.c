#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/libc.h"
#include "os/file.h"
#include "os/syscall.h"
#include "proc/reader.h"
#include "unit.h"

enum { PAGES = 40, HOLE = 37 };

static char copy[PAGES * LARGEST_PAGE_BYTES];
static enum reader_route wanted_route;

/* Takes away each better route. */
static struct reader open_wanted_route(void) {
    static const long needs[] = {[READER_SYSTEM_CALL] = SYS_process_vm_readv,
                                 [READER_PROC_MEM] = SYS_pread64,
                                 [READER_IN_PLACE] = SYS_rt_sigprocmask,
                                 [READER_PIPE] = SYS_pipe2};
    for (size_t route = READER_SYSTEM_CALL; route < COUNT_OF(needs) && route != wanted_route;
         route++)
        forbid(needs[route]);
    struct reader reader;
    reader_open(&reader, libc_thread_is_alone());
    assert_int_equal(reader.route, wanted_route);
    return reader;
}

static size_t copy_until_refused(struct reader *reader, const char *from, size_t length) {
    size_t total = 0;
    for (size_t copied = 1; copied > 0 && total < length; total += copied) {
        copied = reader_copy(reader, copy + total, (uintptr_t)from + total, length - total);
        assert_int_equal(copied % PAGE_BYTES, 0);
    }
    return total;
}

static void check_route(void) {
    int file = memfd_create("short", 0), lowest_free = file_open("/dev/null");
    file_close(lowest_free);
    assert_int_equal(ftruncate(file, PAGE_BYTES), 0);
    char *truncated = mmap(NULL, 2 * PAGE_BYTES, PROT_READ, MAP_SHARED, file, 0);
    char *pages = map_pages(PAGES);
    for (size_t i = 0; i < PAGES * PAGE_BYTES; i++) pages[i] = (char)random_word();
    struct reader reader = open_wanted_route();
    munmap(pages + HOLE * PAGE_BYTES, PAGE_BYTES);

    errno = 0;
    assert_int_equal(copy_until_refused(&reader, pages, PAGES * PAGE_BYTES), HOLE * PAGE_BYTES);
    assert_memory_equal(copy, pages, HOLE * PAGE_BYTES);
    assert_int_equal(copy_until_refused(&reader, truncated, 2 * PAGE_BYTES), PAGE_BYTES);
    assert_int_equal(errno, 0);
    assert_int_equal(reader_copy_shared(&reader, copy, (uintptr_t)pages, PAGE_BYTES),
                     wanted_route == READER_SYSTEM_CALL ? PAGE_BYTES : 0);

    /* Only /proc's mem reads a protected page; without it the reader must refuse, not fault. */
    memset(copy, 0, sizeof copy);
    mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE);
    size_t copied = copy_until_refused(&reader, pages, 3 * PAGE_BYTES);
    mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_READ);
    assert_int_equal(copied, (wanted_route <= READER_PROC_MEM ? 3 : 1) * PAGE_BYTES);
    assert_memory_equal(copy, pages, copied);

    reader_close(&reader);
    for (int i = 0; i < 3; i++) assert_int_equal(file_open("/dev/null"), lowest_free + i);
}

static void check_in_child(enum reader_route route, void (*check)(void)) {
    wanted_route = route;
    in_child(check);
}

TEST(the_system_call_reads_up_to_a_bad_page) {
    skip_without_a_kernel();
    check_in_child(READER_SYSTEM_CALL, check_route);
}

TEST(proc_mem_reads_up_to_a_bad_page) {
    check_in_child(READER_PROC_MEM, check_route);
}

TEST(reading_in_place_stops_at_a_bad_page) {
    skip_without_a_kernel();
    check_in_child(READER_IN_PLACE, check_route);
}

TEST(the_pipe_reads_up_to_a_bad_page) {
    skip_without_a_kernel();
    check_in_child(READER_PIPE, check_route);
}

static void check_no_route(void) {
    struct reader reader = open_wanted_route();
    assert_int_equal(copy_until_refused(&reader, map_pages(1), PAGE_BYTES), 0);
}

TEST(with_no_route_nothing_is_read) {
    check_in_child(READER_NONE, check_no_route);
}

static void *wait_for_ever(void *unused) {
    for (;;) pause();
    return unused;
}

static void open_beside_a_thread(void) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
    forbid(SYS_process_vm_readv);
    forbid(SYS_pread64);
    struct reader reader;
    reader_open(&reader, libc_thread_is_alone());
    assert_int_equal(reader.route, READER_PIPE);
}

TEST(nothing_is_read_in_place_while_another_thread_could_unmap_it) {
    in_child(open_beside_a_thread);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_system_call_reads_up_to_a_bad_page),
        cmocka_unit_test(proc_mem_reads_up_to_a_bad_page),
        cmocka_unit_test(reading_in_place_stops_at_a_bad_page),
        cmocka_unit_test(the_pipe_reads_up_to_a_bad_page),
        cmocka_unit_test(with_no_route_nothing_is_read),
        cmocka_unit_test(nothing_is_read_in_place_while_another_thread_could_unmap_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
