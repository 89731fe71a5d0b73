#include "registry/audit.h"

#include "barrier/pointers.h"
#include "os/syscall.h"
#include "proc/descriptors.h"
#include "registry/epoll.h"
#include "registry/loose.h"
#include "registry/timers.h"

/* An audit's cost is counted in registrations read. */
enum {
    COST_OF_A_FILE = 16,
    SLIGHT_COST = 256,       /* Little enough to pay at every sweep. */
    COST_OF_A_SUSPECT = 4,   /* What it is worth paying to release one block. */
    REST_AFTER_AUDIT = 1000, /* Failing those, this many times as long as the last one took. */
};

/* With no /proc, a server that closes and frees would otherwise keep every connection for ever. */
enum { MOST_UNAUDITED = 65536 };

static size_t last_cost;
static uint64_t resting_until;
static bool unavailable;

static void count(heap_offset target, void *total) {
    (void)target;
    ++*(size_t *)total;
}

static void mark(heap_offset target, void *unused) {
    (void)unused;
    shadow_mark(target);
}

static void mark_data(uint64_t data, void *unused) {
    (void)unused;
    last_cost++;
    pointers_mark_word(data, heap_size());
}

static bool read_poller(int poller, void *folder) {
    last_cost += COST_OF_A_FILE;
    return descriptors_visit_epoll_data(folder, poller, mark_data, NULL);
}

static void audit(void) {
    struct descriptor_folder folder;
    uint64_t began = os_now_ns();
    last_cost = 0;
    unavailable = epoll_has_lost_track() || !descriptors_find_folder(&folder);
    if (!unavailable && epoll_visit_pollers(read_poller, &folder) &&
        descriptors_folder_is_live(&folder)) {
        epoll_forget_unmarked();
        loose_forget_unmarked();
    }
    resting_until = began + (os_now_ns() - began) * REST_AFTER_AUDIT;
}

static bool is_due(size_t suspects, bool demanded) {
    /* What another process registers has no record here, so only an audit can find it. */
    if (suspects == 0) return epoll_is_shared() && last_cost <= SLIGHT_COST;
    return demanded || last_cost <= SLIGHT_COST + suspects * COST_OF_A_SUSPECT ||
           os_now_ns() >= resting_until;
}

void audit_mark_registered(bool demanded) {
    size_t recorded = 0, loose = 0;
    epoll_visit(count, &recorded);
    loose_visit(count, &loose);
    if (is_due(recorded + loose, demanded)) audit();
    if (unavailable && loose > MOST_UNAUDITED) loose_forget_unmarked();
    if (recorded > 0) epoll_visit(mark, NULL);
    if (loose > 0) loose_visit(mark, NULL);
    timers_visit(mark, NULL);
}

bool audit_is_unavailable(void) {
    return unavailable;
}
