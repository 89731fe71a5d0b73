#include "pacing/footprint.h"

#include "heap/slab.h"
#include "heap/usage.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "quarantine/list.h"
#include "telemetry/counters.h"

enum { SHARED_BYTES_PER_OWN_BYTE = 4, RESIDENT_PER_SHARED_BYTE = 4 };

#define NOT_MEASURED SIZE_MAX
/* Less is not worth a walk of the page tables. */
#define LEAST_INHERITANCE (4 * MIB)
#define INHERITANCE_INTERVAL_NS NS_PER_S

/* From the last sweep. What it scanned stands in for /proc, and includes pages in swap. */
static _Atomic size_t scanned_bytes, private_root_bytes, shared_root_bytes;
static _Atomic size_t unfreed_bytes, resident_bytes = NOT_MEASURED;

/* The memory that a fork child still shares. Once that is little, it is not asked again. */
static _Atomic size_t inherited_bytes;
static _Atomic uint64_t inheritance_due_at;
/* A child that only allocates has no sweep to ask in, so it also asks as its heap passes this. */
static _Atomic size_t heap_bytes_to_ask_at;

static size_t less(size_t bytes, size_t part) {
    return bytes - smaller(bytes, part);
}

static void measure_inheritance(size_t anonymous_bytes) {
    if ((inherited_bytes == 0 && !slabs_are_shared()) || os_now_ns() < inheritance_due_at) return;
    inheritance_due_at = os_now_ns() + INHERITANCE_INTERVAL_NS;
    size_t shared =
        anonymous_bytes < LEAST_INHERITANCE ? 0 : less(anonymous_bytes, memory_unshared_bytes());
    inherited_bytes = shared < LEAST_INHERITANCE ? 0 : shared;
    /* Once little is left to copy, unused holes cost more. Under huge pages an eighth of each frame
     * is never written, and so stays shared. */
    if (anonymous_bytes != 0 && inherited_bytes <= anonymous_bytes / RESIDENT_PER_SHARED_BYTE)
        slabs_end_sharing();
}

static void update(void) {
    size_t private = larger(unfreed_bytes, scanned_bytes);
    size_t inherited = smaller(inherited_bytes, private);
    store_relaxed(&resident_bytes, private - inherited +
                                       (inherited + shared_root_bytes) / SHARED_BYTES_PER_OWN_BYTE);
}

void footprint_measure(void) {
    size_t anonymous = memory_anonymous_bytes();
    measure_inheritance(anonymous);
    unfreed_bytes = less(anonymous, quarantine_backlog().mapped_bytes + usage_now().ready_bytes);
    update();
}

static size_t next_step(size_t in_use) {
    enum { STEPS_PER_HEAP = 8 };
    return in_use + larger(in_use / STEPS_PER_HEAP, LEAST_INHERITANCE);
}

void footprint_note_growth(void) {
    size_t in_use = counter_get(heap_bytes), due = load_relaxed(&heap_bytes_to_ask_at);
    if (!slabs_are_shared() || in_use < due ||
        !atomic_compare_exchange_strong(&heap_bytes_to_ask_at, &due, next_step(in_use)))
        return;
    inheritance_due_at = 0;
    footprint_measure();
}

struct footprint footprint_get(bool may_measure) {
    size_t in_use = counter_get(heap_bytes), resident = load_relaxed(&resident_bytes);
    if (resident == NOT_MEASURED && may_measure &&
        atomic_compare_exchange_strong(&resident_bytes, &resident, in_use)) {
        footprint_measure();
        resident = load_relaxed(&resident_bytes);
    }
    size_t roots = load_relaxed(&private_root_bytes) +
                   load_relaxed(&shared_root_bytes) / SHARED_BYTES_PER_OWN_BYTE;
    return (struct footprint){roots, resident != NOT_MEASURED ? resident : in_use + roots};
}

void footprint_note_roots(size_t heap_bytes, size_t private_bytes, size_t shared_bytes) {
    size_t freed = quarantine_backlog().in_sweep_bytes + usage_now().ready_bytes;
    scanned_bytes = less(heap_bytes, freed) + private_bytes;
    private_root_bytes = private_bytes;
    shared_root_bytes = shared_bytes;
    update();
}

void footprint_reset_in_child(void) {
    resident_bytes = NOT_MEASURED;
    inherited_bytes = SIZE_MAX;
    inheritance_due_at = 0;
    heap_bytes_to_ask_at = next_step(counter_get(heap_bytes));
}
