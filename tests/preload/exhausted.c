/* The first sweep of a process that can map nothing more, and whose resident pages are so scattered
 * that the sweep cannot list them all at once: exhausted SCENARIO keep|drop.
 * Prints what became of each block. With "drop" no pointer is left to any: the control. */
#include <sys/resource.h>

#include "support.h"

/* Several times what the list of a sweep holds at start-up. */
enum { SCATTERED_PAGES = 12000 };
enum target { EARLY, LATE, INDIRECT, UNPINNED, TARGETS };

static const char *const names[TARGETS] = {"early", "late", "indirect", "unpinned"};
static void (*volatile release)(void *) = free;

/* Each target is a different bit of the counters, well above what the small blocks add up to. */
static size_t size_of(enum target target) {
    return MIB << target;
}

/* The heap is listed before the scattered pages. So the freed page that holds the only pointer to
 * INDIRECT has left the list by the time that `late` shows its block to be pinned. */
static NOINLINE void plant(void *volatile *early, void *volatile *late, bool keeps) {
    enum { HOLDER_BYTES = 60000 };
    char *holder = malloc(HOLDER_BYTES), *targets[TARGETS];
    CHECK(holder != NULL);
    for (int i = 0; i < TARGETS; i++) CHECK((targets[i] = malloc(size_of(i))) != NULL);
    release(holder);
    *(void *volatile *)(holder + HOLDER_BYTES / 2) = keeps ? targets[INDIRECT] : NULL;
    early[0] = keeps ? targets[EARLY] : NULL;
    late[0] = keeps ? targets[LATE] : NULL;
    late[1] = keeps ? holder : NULL;
    for (int i = 0; i < TARGETS; i++) release(targets[i]);
    explicit_bzero(targets, sizeof targets);
}

static void refuse_all_mappings(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = 0;
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    CHECK(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

static void sweep_at_the_limit(void) {
    size_t stride = 2 * (size_t)getpagesize(), length = SCATTERED_PAGES * stride;
    char *pages = map_anonymous(length, MAP_PRIVATE);
    madvise(pages, length, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < length; offset += stride) pages[offset] = 1;
    plant((void **)pages, (void **)(pages + length - stride), strcmp(arguments[0], "keep") == 0);
    scrub();
    refuse_all_mappings();
    CHECK(sweep() == 0);
    struct minesweeper_counters after = counters();
    CHECK(after.sweeps == 1 && after.incomplete_sweeps == 0);
    for (int i = 0; i < TARGETS; i++) {
        bool withheld = after.pinned_bytes & size_of(i),
             released = after.released_bytes & size_of(i);
        CHECK(withheld != released);
        printf("%s %s\n", names[i], withheld ? "withheld" : "released");
    }
}

SCENARIO(one_thread) {
    sweep_at_the_limit();
}
