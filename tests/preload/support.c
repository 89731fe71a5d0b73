#include "support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../arch/registers.h"

enum { MOST_SCENARIOS = 64, SKIPPED = 77 };

char **arguments;
static struct {
    const char *name;
    void (*run)(void);
} scenarios[MOST_SCENARIOS];
static int scenario_count;
static __typeof__(minesweeper_sweep) *library_sweep;
static __typeof__(minesweeper_read_counters) *library_counters;

void add_scenario(const char *name, void (*run)(void)) {
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

int main(int count, char **words) {
    CHECK(count >= 2);
    arguments = words + 2;
    library_sweep = dlsym(RTLD_DEFAULT, "minesweeper_sweep");
    library_counters = dlsym(RTLD_DEFAULT, "minesweeper_read_counters");
    setvbuf(stdout, NULL, _IONBF, 0);
    int index = 0;
    while (index < scenario_count && strcmp(scenarios[index].name, words[1]) != 0) index++;
    CHECK(index < scenario_count);
    scenarios[index].run();
    return 0;
}

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
    _exit(1);
}

void skip(const char *reason) {
    puts(reason);
    _exit(SKIPPED);
}

NOINLINE void *opaque(void *pointer) {
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

NOINLINE void scrub(void) {
    char area[32 * KIB];
    memset(area, 0, sizeof area);
    opaque(area);
    /* The mostly concurrent mode reads these too. */
    wipe_scratch_registers();
}

struct minesweeper_counters counters(void) {
    struct minesweeper_counters values = {0};
    if (library_counters != NULL) library_counters(&values, sizeof values);
    return values;
}

bool is_protected(void) {
    return counters().protection != MINESWEEPER_PROTECTION_OFF;
}

int sweep(void) {
    return library_sweep != NULL ? library_sweep() : 0;
}

void churn(size_t bytes) {
    enum { HELD = 64 };
    void *held[HELD] = {0};
    for (size_t done = 0, turn = 0; done < bytes; turn++) {
        size_t size = 24 + turn % 7 * 24;
        free(held[turn % HELD]);
        CHECK((held[turn % HELD] = malloc(size)) != NULL);
        memset(opaque(held[turn % HELD]), 0x5a, size);
        done += size;
    }
    for (int i = 0; i < HELD; i++) free(held[i]);
    explicit_bzero(held, sizeof held);
}

NOINLINE hidden free_leaving_pointer(void *volatile *slot, size_t size, size_t offset) {
    char *block = malloc(size);
    CHECK(block != NULL);
    memset(opaque(block), 0x5a, size);
    *slot = block + offset;
    volatile hidden address = HIDE(block);
    free(block);
    return address;
}

void keep_slab_of(size_t size) {
    CHECK(opaque(malloc(size)) != NULL);
}

static NOINLINE bool allocate_until(const volatile hidden *address, size_t size) {
    size_t most = 24 * MIB / size < 100000 ? 24 * MIB / size + 2 : 100000, count = 0;
    hidden *blocks = (hidden *)map_anonymous(most * sizeof *blocks, MAP_PRIVATE);
    bool found = false;
    while (!found && count < most) {
        char *block = malloc(size);
        CHECK(block != NULL);
        hidden start = blocks[count++] = HIDE(block);
        /* Hiding reverses the order. */
        found = start - *address < size || *address - start < size;
    }
    while (count > 0) free(REVEAL(blocks[--count]));
    munmap(blocks, most * sizeof *blocks);
    return found;
}

bool is_reissued(hidden address, size_t size) {
    volatile hidden wanted = address;
    for (int round = 0; round < 3; round++) {
        scrub();
        sweep();
        if (allocate_until(&wanted, size)) return true;
    }
    return false;
}

void check_guarantee(void) {
    enum { SIZE = 3000 };
    static _Thread_local void *volatile slot;
    if (!is_protected()) return;
    /* What ran before may have left stray pointers to any one address, so try a few. */
    bool reissued = false;
    for (int attempt = 0; attempt < 5 && !reissued; attempt++) {
        hidden address = free_leaving_pointer(&slot, SIZE, 0);
        CHECK(!is_reissued(address, SIZE));
        slot = NULL;
        reissued = is_reissued(address, SIZE);
        if (counters().protection != MINESWEEPER_PROTECTION_ACTIVE) break;
    }
    CHECK(reissued == (counters().protection == MINESWEEPER_PROTECTION_ACTIVE));
}

bool is_filled(const void *block, int byte, size_t size) {
    const unsigned char *bytes = opaque((void *)block);
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool is_readable(const void *address) {
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) == -1 && errno == EINVAL;
}

size_t resident_bytes(void) {
    char text[128], *second;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file != NULL && fgets(text, sizeof text, file) != NULL && fclose(file) == 0);
    CHECK(strtoul(text, &second, 10) > 0);
    return strtoul(second, NULL, 10) * PAGE;
}

size_t peak_resident_bytes(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss * KIB;
}

size_t count_entries(const char *path) {
    DIR *folder = opendir(path);
    CHECK(folder != NULL);
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder)) != NULL;) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

size_t count_lines(const char *path) {
    FILE *file = fopen(path, "r");
    CHECK(file != NULL);
    size_t count = 0;
    for (int character; (character = getc(file)) != EOF;) count += character == '\n';
    fclose(file);
    return count;
}

char *map_anonymous(size_t size, int flags) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

size_t whole_pages(size_t size) {
    return (size + PAGE - 1) / PAGE * PAGE;
}

/* The random bytes are on the first stack, which lies just below the limit. */
uintptr_t usual_address_limit(void) {
    uintptr_t limit = 1;
    while (limit < getauxval(AT_RANDOM)) limit *= 2;
    return limit;
}

pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static pthread_t churner;
static atomic_bool churning;

static void *keep_churning(void *unused) {
    while (churning) {
        churn(256 * KIB);
        free(opaque(malloc(300 * KIB)));
    }
    return unused;
}

void start_churner(void) {
    churning = true;
    churner = start_thread(keep_churning, NULL);
}

void stop_churner(void) {
    churning = false;
    join_thread(churner);
}

void check_child_succeeds(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
    CHECK(status == 0);
}

uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}
