#include "registry/audit.h"

#include "barrier/pointers.h"
#include "os/syscall.h"
#include "proc/descriptors.h"
#include "registry/copies.h"
#include "registry/epoll.h"
#include "registry/loose.h"
#include "registry/timers.h"

/* An audit's cost is counted in registrations read, of which one takes about a microsecond. */
enum {
    COST_OF_A_FILE = 16,
    SLIGHT_COST = 256, /* Little enough to pay at every sweep. */
};
#define PATIENCE_FOR_EACH_NS NS_PER_MS

static size_t last_cost;
static uint64_t suspected_since;
static atomic_bool unavailable;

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
    last_cost = suspected_since = 0;
    unavailable = epoll_has_lost_track() || !descriptors_find_folder(&folder);
    if (!unavailable && epoll_visit_pollers(read_poller, &folder) &&
        descriptors_folder_is_live(&folder)) {
        epoll_forget_unmarked();
        loose_forget_unmarked();
    }
}

static bool is_due(size_t suspects, bool demanded) {
    size_t cost = larger(last_cost, copies_many_numbers());
    if (suspects == 0) {
        suspected_since = 0;
        /* What another process registers has no record here, so only an audit can find it. */
        return epoll_is_shared() && cost <= SLIGHT_COST;
    }
    if (suspected_since == 0) suspected_since = os_now_ns();
    return demanded || cost <= SLIGHT_COST + suspects ||
           os_now_ns() - suspected_since >= cost * PATIENCE_FOR_EACH_NS;
}

void audit_mark_registered(bool demanded) {
    size_t recorded = 0, loose = 0;
    epoll_visit(count, &recorded);
    loose_visit(count, &loose);
    if (is_due(recorded + loose, demanded)) audit();
    if (recorded > 0) epoll_visit(mark, NULL);
    if (loose > 0) loose_visit(mark, NULL);
    timers_visit(mark, NULL);
}

bool audit_is_unavailable(void) {
    return unavailable;
}
