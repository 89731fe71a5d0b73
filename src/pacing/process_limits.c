#include "pacing/process_limits.h"

#include "config/options.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "pacing/cpu_contention.h"
#include "proc/cgroup.h"
#include "proc/cpus.h"
#include "quarantine/list.h"
#include "space/pages.h"

/* Several times what a thread scans while another wakes. */
#define BYTES_PER_WORKER (4 * MIB)
#define REVIEW_INTERVAL_NS NS_PER_S
/* Shared memory is slow to scan like any other, but it is no measure of what this process may
 * spend on a quarantine. */
enum { SHARED_BYTES_PER_ROOT_BYTE = 16 };

static unsigned cpus = 1;
static size_t headroom = SIZE_MAX;
static uint64_t next_review;
static size_t scanned_bytes, root_bytes, break_even_bytes;

void surroundings_review_limits(void) {
    uint64_t now = os_now_ns();
    if (now < next_review) return;
    next_review = now + REVIEW_INTERVAL_NS;
    cpus = options.cpus != 0 ? options.cpus : cpus_usable();
    headroom = cgroup_memory_headroom(&cgroup_own_files);
    pages_review_limits();
}

void surroundings_note_roots(const struct roots *roots) {
    scanned_bytes = roots->heap_bytes + roots->private_bytes;
    root_bytes = roots->private_bytes + roots->shared_bytes / SHARED_BYTES_PER_ROOT_BYTE;
}

void surroundings_note_cost(struct sweep_cost cost) {
    static uint64_t process_time_before;
    uint64_t process_time = os_process_time_ns(), used = process_time - process_time_before;
    /* The first interval includes start-up; a fork child's clock starts again. */
    bool usable =
        process_time_before != 0 && process_time > process_time_before && cost.freed_bytes > 0;
    process_time_before = process_time;
    if (!usable) return;
    uint64_t program_ns = larger(used - smaller(used, cost.whole_ns), cost.marking_ns / 8 + 1);
    size_t sample =
        (size_t)((double)cost.freed_bytes * (double)cost.marking_ns / (double)program_ns);
    break_even_bytes = break_even_bytes == 0 ? sample : (3 * break_even_bytes + sample) / 4;
}

static size_t paced_bytes(size_t resident) {
    bool fixed = options_was_given(&options, "threshold") || options_was_given(&options, "floor");
    return fixed || break_even_bytes == 0 ? 0 : policy_pace(break_even_bytes, resident);
}

void surroundings_publish(void) {
    if (headroom != SIZE_MAX) headroom = cgroup_memory_headroom(&cgroup_own_files);
    size_t resident = memory_resident_bytes();
    if (resident == 0) resident = scanned_bytes;
    quarantine_set_surroundings((struct policy_surroundings){.resident_bytes = resident,
                                                             .paced_bytes = paced_bytes(resident),
                                                             .crowded = crowding_is_felt(),
                                                             .root_bytes = root_bytes,
                                                             .headroom = headroom});
}

unsigned surroundings_workers(size_t bytes, bool program_waits) {
    if (crowding_favours_caller()) return 1;
    return larger(1, smaller(bytes / BYTES_PER_WORKER, cpus - !program_waits));
}
