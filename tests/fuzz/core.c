/* Damages a real core, then runs `explain` and `pins` on it. A core is megabytes that mostly do not
 * matter, so an input is a list of changes to the pages that a clean run reads. */
#include <setjmp.h>

#include "cli/command.h"
#include "cli/target/target.h"
#include "fuzz.h"

enum { PAGE_WORDS = 512, MOST_PAGES = 1024, MOST_CHANGES = 16, HEADER_PAGES = 8 };

struct change {
    uint16_t page, word;
    uint32_t kind;
    uint64_t value;
};

static int core = -1;
static off_t pages[MOST_PAGES];
static size_t page_count;
static bool is_learning, is_running_command;
static jmp_buf on_exit_call;

/* The linker sends these three here. */
ssize_t __real_pread(int file, void *buffer, size_t length, off_t offset);

_Noreturn void __real_exit(int status);

_Noreturn void __wrap_exit(int status) {
    if (!is_running_command) __real_exit(status);
    CHECK(status == EXIT_USAGE);
    longjmp(on_exit_call, 1);
}

/* The system's debug files are slow to read, and are not the input. */
int __wrap_dwfl_standard_find_debuginfo(void) {
    return -1;
}

static void add_page(off_t offset) {
    offset -= offset % (off_t)SMALLEST_PAGE_BYTES;
    for (size_t i = 0; i < page_count; i++)
        if (pages[i] == offset) return;
    if (page_count < MOST_PAGES) pages[page_count++] = offset;
}

ssize_t __wrap_pread(int file, void *buffer, size_t length, off_t offset) {
    if (is_learning && length <= SMALLEST_PAGE_BYTES) add_page(offset);
    return __real_pread(file, buffer, length, offset);
}

static int run(int (*command)(int count, char **arguments), int count, char **arguments) {
    optind = 0;
    if (setjmp(on_exit_call) == 0) return command(count, arguments);
    target_close();
    return EXIT_USAGE;
}

static int run_both(void) {
    is_running_command = true;
    int verdict = run(command_explain, 2, (char *[]){"explain", "core", NULL});
    int listed = run(command_pins, 3, (char *[]){"pins", "--json", "--core=core", NULL});
    is_running_command = false;
    /* They share a reader, so one refuses a core only if the other does. */
    CHECK((verdict == EXIT_USAGE) == (listed == EXIT_USAGE));
    return verdict;
}

static void learn(void) {
    CHECK((core = open("core", O_RDWR)) >= 0);
    for (size_t page = 0; page < HEADER_PAGES; page++)
        add_page((off_t)(page * SMALLEST_PAGE_BYTES));
    is_learning = true;
    CHECK(run_both() == EXIT_SUCCESS);
    is_learning = false;
}

/* Most of a page is zero, so most changes go to the next word that is not. */
static off_t apply(struct change change, uint64_t *before) {
    uint64_t words[PAGE_WORDS];
    off_t page = pages[change.page % page_count];
    CHECK(__real_pread(core, words, sizeof words, page) == sizeof words);
    size_t index = change.word % PAGE_WORDS;
    for (size_t left = change.kind & 4 ? 0 : PAGE_WORDS; left > 0 && words[index] == 0; left--)
        index = (index + 1) % PAGE_WORDS;
    *before = words[index];
    const uint64_t choices[] = {change.value, *before ^ UINT64_C(1) << change.value % 64,
                                *before + (int8_t)change.value, words[change.value % PAGE_WORDS]};
    off_t offset = page + (off_t)(index * sizeof *before);
    /* Without the magic number, each run would start zstd. */
    if (offset > 0) CHECK(pwrite(core, &choices[change.kind % 4], sizeof *before, offset) > 0);
    return offset;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (core < 0) learn();
    off_t offsets[MOST_CHANGES];
    uint64_t before[MOST_CHANGES];
    size_t count = smaller(size / sizeof(struct change), MOST_CHANGES);
    for (size_t i = 0; i < count; i++) {
        struct change change;
        memcpy(&change, data + i * sizeof change, sizeof change);
        offsets[i] = apply(change, &before[i]);
    }
    run_both();
    while (count-- > 0) CHECK(pwrite(core, &before[count], sizeof *before, offsets[count]) > 0);
    return 0;
}
