/* hugetlb SCENARIO keep|drop SWEEPS PLACE: the only pointer to a freed block lies in hugetlb
 * memory. It needs the machine that checks.py prepares. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/shm.h>

#include "paging.h"
#include "verdict.h"

enum { TABLE_BYTES = 4 * MIB, TABLE_SLOTS = TABLE_BYTES / sizeof(void *) };

static void **table;
/* At first the last slot, so that the first huge page is untouched. */
static size_t slot = TABLE_SLOTS - 1;
static atomic_bool moving;
static atomic_long moves;

static void *map_file(int file) {
    CHECK(ftruncate(file, TABLE_BYTES) == 0);
    return mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void *attach_segment(void) {
    int segment = shmget(IPC_PRIVATE, TABLE_BYTES, SHM_HUGETLB | 0600);
    void *memory = shmat(segment, NULL, 0);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
    return memory;
}

static void *map_table(const char *place) {
    if (strcmp(place, "private") == 0) return map_anonymous(TABLE_BYTES, MAP_PRIVATE | MAP_HUGETLB);
    if (strcmp(place, "shared") == 0) return map_anonymous(TABLE_BYTES, MAP_SHARED | MAP_HUGETLB);
    if (strcmp(place, "memfd") == 0) return map_file(memfd_create("table", MFD_HUGETLB));
    if (strcmp(place, "system_v") == 0) return attach_segment();
    CHECK(strcmp(place, "hugetlbfs_file") == 0);
    return map_file(open("/hugetlbfs", O_TMPFILE | O_RDWR, 0600));
}

static void plant_in_table(void) {
    table = map_table(SCENARIO_ARGUMENTS[0]);
    CHECK(table != MAP_FAILED);
    plant_pointer(&table[slot]);
    CHECK(is_in_page_tables(&table[slot]));
}

static void check_page_is_not_mapped_yet(void) {
    CHECK(!is_in_page_tables(&table[slot]));
}

SCENARIO(inherited) {
    plant_in_table();
    report_verdict_in_child(check_page_is_not_mapped_yet);
    check_still_planted(&table[slot]);
}

/* The kernel does the copying, so that a stop never finds the pointer in a register. */
static void *keep_moving(void *unused) {
    const size_t stride = 100 * (PAGE / sizeof(void *) + 1);
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (; moving; moves++) {
        size_t next = (slot - stride) % TABLE_SLOTS;
        CHECK(write(ends[1], &table[slot], sizeof(void *)) == sizeof(void *));
        CHECK(read(ends[0], &table[next], sizeof(void *)) == sizeof(void *));
        table[slot] = NULL;
        slot = next;
    }
    return unused;
}

static void wait_for_move(void) {
    for (long seen = moves; moves == seen;) usleep(100);
}

SCENARIO(moving) {
    plant_in_table();
    moving = true;
    pthread_t thread = start_thread(keep_moving, NULL);
    report_verdict(wait_for_move);
    moving = false;
    join_thread(thread);
    check_still_planted(&table[slot]);
}
