/* One scenario for each kind of root: roots KIND SIZE keep|drop [TOP_BYTE]. Prints what became of
 * the block. "drop" is the control: all is the same, except that the pointer is overwritten. */
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "../arch/registers.h"
#include "support.h"

typedef void *volatile slot;

static size_t size(void) {
    return strtoul(arguments[0], NULL, 10);
}

static bool keeps(void) {
    return strcmp(arguments[1], "keep") == 0;
}

static uintptr_t top_byte(void) {
    return arguments[2] != NULL ? strtoul(arguments[2], NULL, 0) << 56 : 0;
}

static volatile hidden planted_place;

static NOINLINE void add_tag(slot *place, uintptr_t tag) {
    *place = (void *)((uintptr_t)*place | tag);
}

static hidden plant_at(slot *place, size_t offset) {
    hidden address = free_leaving_pointer(place, size(), offset);
    planted_place = HIDE(place);
    add_tag(place, top_byte());
    if (!keeps()) *place = NULL;
    return address;
}

static hidden plant(void *place) {
    return plant_at(place, 0);
}

static NOINLINE bool was_poisoned(hidden address) {
    if (counters().poisoned_pointers == 0 || planted_place == 0) return false;
    slot *place = (slot *)REVEAL(planted_place);
    return is_readable((void *)place) && *place != NULL && !is_readable(*place) &&
           address - HIDE(*place) > size();
}

static void report(hidden address) {
    if (is_reissued(address, size()))
        puts(was_poisoned(address) ? "poisoned and reissued" : "reissued");
    else
        puts("withheld");
}

static slot global;
static _Thread_local slot thread_local;

SCENARIO(global) {
    report(plant((void *)&global));
}

SCENARIO(interior) {
    report(plant_at(&global, size() / 2 + 1));
}

SCENARIO(past_the_end) {
    report(plant_at(&global, size()));
}

static void report_tagged(uintptr_t tag) {
    hidden address = plant((void *)&global);
    add_tag(&global, tag);
    report(address);
}

SCENARIO(tagged) {
    report_tagged((uintptr_t)0xa5c3 << 48);
}

/* As LuaJIT and SpiderMonkey do it, with 17 bits. */
SCENARIO(nan_boxed) {
    report_tagged((uintptr_t)0x1fff7 << 47);
}

SCENARIO(stack) {
    slot local;
    report(plant((void *)&local));
    opaque((void *)&local);
}

SCENARIO(tls) {
    report(plant((void *)&thread_local));
}

SCENARIO(small_block) {
    report(plant(global = malloc(24)));
}

SCENARIO(large_block) {
    report(plant((char *)(global = malloc(64 * MIB)) + 40 * MIB));
}

SCENARIO(protected_block) {
    char *block = global = aligned_alloc(PAGE, 2 * PAGE);
    hidden address = plant(block + PAGE);
    CHECK(mprotect(block + PAGE, PAGE, PROT_NONE) == 0);
    report(address);
}

SCENARIO(brk) {
    uintptr_t start = (uintptr_t)sbrk(2 * PAGE);
    report(plant((void *)((start + PAGE) & -PAGE)));
}

static void report_from(char *page, int protection) {
    CHECK(page != MAP_FAILED);
    hidden address = plant(page + PAGE - sizeof(slot));
    CHECK(mprotect(page, PAGE, protection) == 0);
    report(address);
}

SCENARIO(private_mapping) {
    report_from(map_anonymous(64 * MIB, MAP_PRIVATE) + 63 * MIB, PROT_READ | PROT_WRITE);
}

SCENARIO(read_only_mapping) {
    report_from(map_anonymous(PAGE, MAP_PRIVATE), PROT_READ);
}

SCENARIO(inaccessible_mapping) {
    report_from(map_anonymous(PAGE, MAP_PRIVATE), PROT_NONE);
}

SCENARIO(shared_mapping) {
    report_from(map_anonymous(PAGE, MAP_SHARED), PROT_READ | PROT_WRITE);
}

SCENARIO(system_v_memory) {
    int segment = shmget(IPC_PRIVATE, PAGE, 0600);
    char *page = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    report_from(page, PROT_READ | PROT_WRITE);
}

/* The child's page tables do not show a shared page. */
static void report_in_child(hidden address) {
    pid_t child = fork();
    child == 0 ? report(address) : check_child_succeeds(child);
}

SCENARIO(inherited_shared_mapping) {
    report_in_child(plant(map_anonymous(PAGE, MAP_SHARED)));
}

static char *map_file(int flags) {
    int file = open(".", O_TMPFILE | O_RDWR, 0600);
    if (file < 0) file = fileno(tmpfile());
    CHECK(ftruncate(file, PAGE) == 0);
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
}

SCENARIO(private_file) {
    report_from(map_file(MAP_PRIVATE), PROT_READ);
}

SCENARIO(shared_file) {
    report_from(map_file(MAP_SHARED), PROT_READ | PROT_WRITE);
}

SCENARIO(inherited_shared_file) {
    report_in_child(plant(map_file(MAP_SHARED)));
}

SCENARIO(shared_file_without_page_tables) {
    char *page = map_file(MAP_SHARED);
    hidden address = plant(page);
    CHECK(madvise(page, PAGE, MADV_DONTNEED) == 0);
    report(address);
}

static char *map_secret(void) {
    int file = (int)syscall(SYS_memfd_secret, 0);
    if (file < 0) skip("no memfd_secret");
    CHECK(ftruncate(file, PAGE) == 0);
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

SCENARIO(secret_memory) {
    report_from(map_secret(), PROT_NONE);
}

SCENARIO(inherited_secret_memory) {
    report_in_child(plant(map_secret()));
}

static volatile hidden planted;
static volatile int ready;

static void *plant_and_stay(void *in_tls) {
    slot local;
    planted = plant(in_tls != NULL ? (void *)&thread_local : (void *)&local);
    scrub();
    sweep();
    scrub();
    for (ready = true;;) pause();
    return NULL;
}

static void report_when_ready(void) {
    while (!ready) usleep(1000);
    report(planted);
}

SCENARIO(other_stack) {
    start_thread(plant_and_stay, NULL);
    report_when_ready();
}

SCENARIO(other_tls) {
    start_thread(plant_and_stay, (void *)&ready);
    report_when_ready();
}

static void *plant_in_register(void *unused) {
    enum { ENOUGH_TO_FLUSH = 600 };
    static hidden blocks[ENOUGH_TO_FLUSH + 1];
    for (int i = 0; i < ENOUGH_TO_FLUSH; i++) blocks[i] = HIDE(malloc(i == 0 ? size() : 200));
    planted = blocks[0];
    keep_slab_of(size());
    scrub();
    free_holding_register(blocks, keeps() ? planted ^ top_byte() : HIDE(NULL), &ready);
    return unused;
}

SCENARIO(register) {
    start_thread(plant_in_register, NULL);
    report_when_ready();
}
