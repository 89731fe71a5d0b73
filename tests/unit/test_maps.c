#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/sandbox.h"
#include "os/syscall.h"
#include "proc/maps.h"
#include "unit.h"

struct list {
    size_t count;
    struct mapping mappings[2048];
};

static struct list listed, probed;

static void append(const struct mapping *mapping, void *context) {
    struct list *list = context;
    assert_true(list->count < COUNT_OF(list->mappings));
    list->mappings[list->count++] = *mapping;
}

static bool list_from(enum maps_source source, struct list *list) {
    list->count = 0;
    return maps_list(source, append, list);
}

static bool list_text(const char *text) {
    listed.count = 0;
    return maps_list_file(write_file("maps", text), append, &listed);
}

static const struct mapping *find(const struct list *list, uintptr_t address) {
    for (size_t i = 0; i < list->count; i++)
        if (span_holds(list->mappings[i].span, address)) return &list->mappings[i];
    return NULL;
}

TEST(a_line_gives_up_all_its_fields) {
    struct maps_line line;
    assert_true(maps_parse_line("7f00a000-7f00c000 r-xp 0001f000 fe:01 393  /my lib.so", &line));
    assert_int_equal(line.mapping.span.start, 0x7f00a000);
    assert_int_equal(line.mapping.span.end, 0x7f00c000);
    assert_int_equal(line.file_offset, 0x1f000);
    assert_string_equal(line.name, "/my lib.so");
    assert_true(line.mapping.readable && !line.mapping.writable && !line.mapping.unwritten);
}

TEST(names_and_sharing_decide_the_kind) {
    static const struct {
        const char *name;
        char sharing;
        enum mapping_kind kind;
    } examples[] = {
        {"", 'p', MAPPING_ANONYMOUS},
        {"[heap]", 'p', MAPPING_ANONYMOUS},
        {"[stack]", 'p', MAPPING_ANONYMOUS},
        {"[anon:v8]", 'p', MAPPING_ANONYMOUS},
        {"/usr/lib/libc.so.6", 'p', MAPPING_PRIVATE_FILE},
        {"/device/data (deleted)", 'p', MAPPING_PRIVATE_FILE},
        {"/dev/zero", 'p', MAPPING_PRIVATE_FILE},
        {"/dev/zero (deleted)", 's', MAPPING_SHARED_MEMORY},
        {"/dev/shm/PostgreSQL.1", 's', MAPPING_SHARED_MEMORY},
        {"/SYSV00000000 (deleted)", 's', MAPPING_SHARED_MEMORY},
        {"/memfd:ring (deleted)", 's', MAPPING_SHARED_MEMORY},
        {"[anon_shmem:ring]", 's', MAPPING_SHARED_MEMORY},
        {"/var/lib/data", 's', MAPPING_SHARED_FILE},
        {"/secretmem (deleted)", 's', MAPPING_SECRET},
        {"/secretmemory/data", 'p', MAPPING_PRIVATE_FILE},
        {"/dev/dri/card0", 's', MAPPING_DEVICE},
        {"anon_inode:[io_uring]", 's', MAPPING_DEVICE},
        {"[vvar]", 'p', MAPPING_DEVICE},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char text[128];
        struct maps_line line;
        snprintf(text, sizeof text, "1000-2000 rw-%c 00000000 00:00 0 %s", examples[i].sharing,
                 examples[i].name);
        assert_true(maps_parse_line(text, &line));
        if (line.mapping.kind != examples[i].kind) fail_msg("%s: %d", text, line.mapping.kind);
    }
}

TEST(a_line_that_is_cut_short_or_backwards_is_refused) {
    char text[] = "1000-2000 rw-p 00000000 00:00 0";
    struct maps_line line;
    assert_true(maps_parse_line(text, &line));
    for (size_t length = strlen(text); length-- > 0;) {
        text[length] = '\0';
        assert_false(maps_parse_line(text, &line));
    }
    assert_false(maps_parse_line("2000-1000 rw-p 00000000 00:00 0", &line));
}

TEST(a_list_that_is_empty_or_damaged_is_incomplete) {
    assert_true(list_text("1000-2000 rw-p 0 00:00 0\n3000-4000 rw-p 0 00:00 0"));
    assert_int_equal(listed.count, 2);
    assert_false(list_text(""));
    assert_false(list_text("1000-2000 rw-p 0 00:00 0\n3000-\n5000-6000 rw-p 0 00:00 0\n"));
}

TEST(a_very_long_name_hides_no_mapping) {
    static char text[32 * KIB];
    snprintf(text, sizeof text, "1000-2000 rw-p 0 00:00 0 /%020000d\n3000-4000 rw-p 0 00:00 0\n",
             0);
    assert_true(list_text(text));
    assert_int_equal(listed.count, 2);
    assert_int_equal(listed.mappings[1].span.start, 0x3000);
}

TEST(smaps_fields_tell_which_mappings_were_never_written) {
    assert_true(list_text("1000-2000 rw-p 0 00:00 0\nAnonymous: 4 kB\nSwap: 0 kB\n"
                          "2000-3000 rw-p 0 00:00 0\nAnonymous: 0 kB\nSwap: 0 kB\n"
                          "3000-4000 rw-p 0 00:00 0\nAnonymous: 0 kB\nSwap: 4 kB\nSwapPss: 0 kB\n"
                          "4000-5000 rw-s 0 00:00 0\nAnonymous: 0 kB\nSwap: 0 kB\n"
                          "5000-6000 rw-p 0 00:00 0\nPrivate_Hugetlb: 2048 kB\nSwap: 0 kB\n"
                          "6000-7000 rw-s 0 00:00 0 /gpu\nVmFlags: rd wr sh pf io\n"));
    assert_int_equal(listed.count, 6);
    for (size_t i = 0; i < listed.count; i++) {
        assert_int_equal(listed.mappings[i].unwritten, i == 1);
        assert_int_equal(listed.mappings[i].kind == MAPPING_DEVICE, i == 5);
    }
    assert_true(listed.mappings[2].may_be_swapped && !listed.mappings[0].may_be_swapped);
}

TEST(the_kernels_smaps_tells_them_too) {
    char *pages = map_pages(5);
    munmap(pages, PAGE_BYTES);
    munmap(pages + 2 * PAGE_BYTES, PAGE_BYTES);
    munmap(pages + 4 * PAGE_BYTES, PAGE_BYTES);
    pages[PAGE_BYTES] = 1;
    assert_true(list_from(MAPS_DETAILED, &listed));
    assert_false(find(&listed, (uintptr_t)pages + PAGE_BYTES)->unwritten);
    assert_true(find(&listed, (uintptr_t)pages + 3 * PAGE_BYTES)->unwritten);
}

static void scatter_mappings(void) {
    for (int i = 0; i < 100; i++) {
        uintptr_t hint = align_down(MIB + (random_word() >> (18 + random_below(20))), PAGE_BYTES);
        size_t pages = 3 + (random_word() >> (48 + random_below(16)));
        char *start =
            mmap((void *)hint, pages * PAGE_BYTES, random_below(2) ? PROT_READ : PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        assert_true(start != MAP_FAILED);
        munmap(start + random_below(pages) * PAGE_BYTES, PAGE_BYTES);
    }
}

/* On request, some kernels give addresses above the usual ones. */
static void map_the_widest_addresses(void) {
    for (uintptr_t end = ADDRESS_SPACE_END; end >= machine_usual_address_end(); end /= 2)
        assert_true(mmap((void *)(end - PAGE_BYTES), PAGE_BYTES, PROT_READ,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static size_t bytes_shared(struct span span, const struct list *list) {
    size_t bytes = 0;
    for (size_t i = 0; i < list->count; i++) {
        uintptr_t start = larger(span.start, list->mappings[i].span.start);
        bytes += larger(start, smaller(span.end, list->mappings[i].span.end)) - start;
    }
    return bytes;
}

static void compare_probing_with_proc(void) {
    scatter_mappings();
    map_the_widest_addresses();
    /* The first listing grows the stack as far as the others will. */
    assert_true(list_from(MAPS_BRIEF, &listed));
    assert_true(list_from(MAPS_BRIEF, &listed));
    sandbox_survey();
    forbid(SYS_openat);
    assert_true(list_from(MAPS_PROBED, &probed));
    assert_true(probed.count > 100);
    for (size_t i = 0; i < listed.count; i++) {
        struct span span = listed.mappings[i].span;
        bool is_vdso = span.start == getauxval(AT_SYSINFO_EHDR);
        bool wanted = listed.mappings[i].kind != MAPPING_DEVICE || is_vdso;
        assert_int_equal(bytes_shared(span, &probed), wanted ? span.end - span.start : 0);
    }
    for (size_t i = 0; i < probed.count; i++) {
        struct span span = probed.mappings[i].span;
        assert_int_equal(bytes_shared(span, &listed), span.end - span.start);
    }
}

TEST(probing_finds_what_proc_lists) {
    skip_without_a_kernel();
    in_child(compare_probing_with_proc);
}

static void compare_without_msync(void) {
    forbid(SYS_msync);
    compare_probing_with_proc();
}

TEST(probing_needs_no_msync) {
    skip_without_a_kernel();
    in_child(compare_without_msync);
}

static void list_with_no_means(void) {
    forbid(SYS_openat);
    forbid(SYS_mmap);
    assert_false(list_from(MAPS_BRIEF, &listed));
    assert_false(list_from(MAPS_PROBED, &probed));
}

TEST(a_lister_that_is_refused_says_so) {
    in_child(list_with_no_means);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_gives_up_all_its_fields),
        cmocka_unit_test(names_and_sharing_decide_the_kind),
        cmocka_unit_test(a_line_that_is_cut_short_or_backwards_is_refused),
        cmocka_unit_test(a_list_that_is_empty_or_damaged_is_incomplete),
        cmocka_unit_test(a_very_long_name_hides_no_mapping),
        cmocka_unit_test(smaps_fields_tell_which_mappings_were_never_written),
        cmocka_unit_test(the_kernels_smaps_tells_them_too),
        cmocka_unit_test(probing_finds_what_proc_lists),
        cmocka_unit_test(probing_needs_no_msync),
        cmocka_unit_test(a_lister_that_is_refused_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
