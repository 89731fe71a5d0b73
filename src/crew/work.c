#include "crew/work.h"

#include "space/layout.h"

/* The longest item of a scan. A thread that frees a large block may wait while one is read. */
#define PIECE_BYTES (512 * KIB)
#define ITEM_EFFORT_BYTES (8 * KIB)

_Static_assert(WORK_RESERVED_ITEMS * sizeof(struct work_item) <= SWEEP_STORE_STEP,
               "the first step holds the reserved items");

static struct work_item *items;
static size_t room_bytes, count, total_bytes;
static _Atomic size_t taken;

static bool grow(void) {
    char *more = layout_extend_store(STORE_WORK, SWEEP_STORE_STEP);
    if (more == NULL) return false;
    if (items == NULL) items = (struct work_item *)more;
    room_bytes = more + SWEEP_STORE_STEP - (char *)items;
    return true;
}

bool work_start(void) {
    return grow();
}

void work_clear(void) {
    count = total_bytes = 0;
    work_rewind();
}

bool work_add_whole(struct span span, enum work_kind kind) {
    if (count == room_bytes / sizeof *items && !grow()) return false;
    items[count++] = (struct work_item){span, kind, (span.end - span.start) / PAGE_BYTES};
    total_bytes += span.end - span.start;
    return true;
}

bool work_add(struct span *span, enum work_kind kind) {
    while (span->start < span->end) {
        struct span piece = {span->start, smaller(span->start + PIECE_BYTES, span->end)};
        if (!work_add_whole(piece, kind)) return false;
        span->start = piece.end;
    }
    return true;
}

size_t work_bytes(void) {
    return total_bytes;
}

size_t work_effort(void) {
    return total_bytes + count * ITEM_EFFORT_BYTES;
}

/* Relaxed: the offer of the job has published the items. */
struct work_item *work_take(void) {
    size_t index = atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed);
    return index < count ? &items[index] : NULL;
}

void work_rewind(void) {
    store_relaxed(&taken, 0);
}

void work_restore(enum work_kind kind) {
    for (struct work_item *item = items; item < items + count; item++)
        if (item->kind == kind) item->span.start = item->span.end - item->pages * PAGE_BYTES;
    work_rewind();
}
