#include "sweep/written_heap.h"

#include "backend/backend.h"
#include "proc/write_tracking.h"
#include "space/slab_map.h"

/* Reading fewer pages that may be empty takes less time than asking which are. */
#define SHORTEST_SIFTED_RUN (32 * KIB)

struct sifter {
    int pagemap;
    const struct mapping *mapping;
    size_t allowance_bytes;
    span_visitor *visit;
    void *context;
    uintptr_t sifted_to; /* Every run below this has been dealt with. */
    bool failed;
};

static void visit_exactly(struct sifter *sifter, struct span span) {
    struct mapping part = *sifter->mapping;
    part.span = span;
    sifter->failed |=
        span.start < span.end && write_protection_visit(-1, sifter->pagemap, &part, false,
                                                        sifter->visit, sifter->context) != 0;
}

/* Every slab has such a run after it. */
static bool is_gap(struct span run) {
    heap_offset start = run.start - heap.base;
    return start % FRAME_BYTES >= backend_slab_bytes() && shape_at(start) != 0 &&
           run.end - heap.base <= align_up(start, FRAME_BYTES);
}

static void sift(struct span run, void *context) {
    struct sifter *sifter = context;
    size_t length = run.end - run.start, price = smaller(length, SHORTEST_SIFTED_RUN);
    if (is_gap(run)) return;
    if (price > sifter->allowance_bytes) {
        sifter->allowance_bytes = 0;
        return;
    }
    sifter->allowance_bytes -= price;
    length < SHORTEST_SIFTED_RUN ? sifter->visit(run, sifter->context) : visit_exactly(sifter, run);
    sifter->sifted_to = run.end;
}

bool written_heap_visit(int pagemap, const struct mapping *mapping, size_t *allowance_bytes,
                        span_visitor *visit, void *context) {
    struct sifter sifter = {pagemap, mapping, *allowance_bytes,
                            visit,   context, .sifted_to = mapping->span.start};
    if (sifter.allowance_bytes > 0 &&
        !(write_protection_visit_untracked(pagemap, mapping, visit, context) &&
          write_protection_visit_unprotected(pagemap, mapping->span, sift, &sifter)))
        return false;
    if (sifter.allowance_bytes == 0)
        visit_exactly(&sifter, (struct span){sifter.sifted_to, mapping->span.end});
    *allowance_bytes = sifter.allowance_bytes;
    return !sifter.failed;
}
