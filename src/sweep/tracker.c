#include "sweep/tracker.h"

#include <errno.h>

#include "config/options.h"
#include "os/file.h"
#include "os/thread.h"
#include "proc/write_tracking.h"
#include "space/layout.h"
#include "sweep/written_heap.h"
#include "telemetry/message.h"

#define MOST_ALLOWANCE_BYTES (32 * MIB)

static enum minesweeper_tracker in_force;
static bool last_round;
static size_t allowance_bytes;
static int protector = -1;
static uintptr_t trial_page;
static atomic_bool program_has_userfaultfd, choice_failed;

static bool narrow(const struct roots *roots, const struct mapping *mapping, span_visitor *visit,
                   void *context) {
    int pagemap = roots->residency.pagemap;
    if (mapping->kind == MAPPING_UNKNOWN) return false;
    /* hugetlb pages have no soft-dirty bit. */
    if (mapping_is_shared(mapping) ||
        (mapping->may_be_huge && in_force == MINESWEEPER_TRACKER_SOFT_DIRTY))
        return !last_round;
    if (in_force == MINESWEEPER_TRACKER_SOFT_DIRTY)
        return last_round && soft_dirty_visit(pagemap, mapping, visit, context);
    if (program_has_userfaultfd) return false;
    if (last_round && mapping->kind == MAPPING_ANONYMOUS && heap_holds(mapping->span.start) &&
        heap_holds(mapping->span.end - 1))
        return written_heap_visit(pagemap, mapping, &allowance_bytes, visit, context);
    int error = write_protection_visit(protector, pagemap, mapping, !last_round, visit, context);
    if (error == -EBUSY) program_has_userfaultfd = true;
    return error == 0;
}

static bool may_use(enum minesweeper_tracker tracker) {
    return options.tracker == TRACKER_AUTOMATIC || options.tracker == tracker;
}

/* Needs a descriptor table of our own. In the program's, a fork child would inherit the
 * userfaultfd, and keep the write protection on for ever. */
static bool begin_write_protection(const struct residency *residency) {
    if (program_has_userfaultfd || !residency->has_scan_ioctl || !thread_has_own_descriptors())
        return false;
    protector = write_protection_open();
    if (protector >= 0 && write_protection_prove(protector, residency->pagemap, trial_page))
        return true;
    tracker_end();
    return false;
}

static enum minesweeper_tracker choose(const struct residency *residency) {
    if (trial_page == 0) trial_page = (uintptr_t)layout_extend_store(STORE_TRIAL, PAGE_BYTES);
    if (trial_page == 0 || residency->pagemap < 0) return MINESWEEPER_TRACKER_FULL_SCAN;
    if (may_use(MINESWEEPER_TRACKER_USERFAULTFD) && begin_write_protection(residency))
        return MINESWEEPER_TRACKER_USERFAULTFD;
    if (may_use(MINESWEEPER_TRACKER_SOFT_DIRTY) &&
        soft_dirty_clear_and_prove(residency->pagemap, trial_page))
        return MINESWEEPER_TRACKER_SOFT_DIRTY;
    return MINESWEEPER_TRACKER_FULL_SCAN;
}

enum minesweeper_tracker tracker_begin(struct roots *roots) {
    protector = -1; /* A fork child may inherit this variable without the descriptor. */
    in_force = choose(&roots->residency);
    last_round = false;
    if (!may_use(in_force) && thread_has_own_descriptors()) choice_failed = true;
    if (in_force != MINESWEEPER_TRACKER_FULL_SCAN) roots->narrow = narrow;
    return in_force;
}

enum minesweeper_tracker tracker_do_without(void) {
    protector = -1;
    return in_force = MINESWEEPER_TRACKER_FULL_SCAN;
}

bool tracker_can_repeat(void) {
    return in_force == MINESWEEPER_TRACKER_USERFAULTFD && !program_has_userfaultfd;
}

void tracker_enter_last_round(struct roots *roots) {
    last_round = true;
    /* A heap with many more empty pages than written ones is better asked exactly. */
    allowance_bytes = smaller(2 * roots->heap_bytes, MOST_ALLOWANCE_BYTES) + MIB;
    if (in_force == MINESWEEPER_TRACKER_SOFT_DIRTY &&
        !soft_dirty_is_set(roots->residency.pagemap, trial_page))
        roots->narrow = NULL;
}

void tracker_end(void) {
    file_close(protector);
    protector = -1;
}

void tracker_leave_userfaultfd_alone(void) {
    program_has_userfaultfd = true;
}

bool tracker_program_has_userfaultfd(void) {
    return program_has_userfaultfd;
}

void tracker_report(void) {
    static atomic_bool said;
    if (choice_failed && !atomic_exchange(&said, true))
        message_say("the chosen tracker does not work here: scanning everything during each stop");
}
