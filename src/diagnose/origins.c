#include "diagnose/origins.h"

#include "os/gate.h"
#include "os/lock.h"

/* One for each granule of the heap, as far as `covered`. Only those of blocks are ever touched. */
static _Atomic struct origin *records;
static _Atomic size_t covered;
static struct lock lock;

static bool cover(heap_offset block) {
    if (block < covered) return true;
    lock_acquire(&lock);
    size_t size = heap_size(), length = (size - covered) / GRANULE_BYTES * sizeof *records;
    void *more = length > 0 ? layout_extend_store(STORE_ORIGINS, length) : NULL;
    if (more != NULL) {
        if (records == NULL) records = more;
        covered = size;
    }
    lock_release(&lock);
    return block < covered;
}

static void note(heap_offset block, bool freeing) {
    struct trace trace;
    unwind_capture(&trace);
    gate_enter();
    trace_id here = traces_intern(&trace);
    struct origin origin = {freeing ? origins_of(block).allocated : here,
                            freeing ? here : NO_TRACE};
    if (cover(block)) store_relaxed(&records[block / GRANULE_BYTES], origin);
    gate_leave();
}

void origins_note_allocation(heap_offset block) {
    note(block, false);
}

void origins_note_free(heap_offset block) {
    note(block, true);
}

struct origin origins_of(heap_offset block) {
    if (block >= covered || block % GRANULE_BYTES != 0) return (struct origin){NO_TRACE, NO_TRACE};
    return load_relaxed(&records[block / GRANULE_BYTES]);
}
