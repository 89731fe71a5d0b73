/* A sweep reads a heap page only while it is mapped and readable. */
#include "model.h"
#include "space/pages.h"

/* Not the first, so that the count of readers has to grow. */
enum { READER = 1 };

static void leave_unmapped(void) {}

static void open_page(void) {
    CHECK(pages_open(0, PAGE_BYTES, 0));
}

static void read_page(void) {
    heap_offset run_end;
    pages_claim(READER, 0, PAGE_BYTES);
    if (pages_run(0, PAGE_BYTES, &run_end) == PAGE_OPEN) CHECK(*(uintptr_t *)heap_pointer(0) == 0);
    pages_unclaim(READER);
}

static void seal_page(void) {
    pages_seal(0, PAGE_BYTES);
}

/* The write stands for the program's mprotect. */
static void protect_page(void) {
    pages_note_altered(heap.base, PAGE_BYTES);
    *(uintptr_t *)heap_pointer(0) = 0;
}

MODEL(read_during_sealing, open_page, {read_page, seal_page}, .preemptions = 5)
MODEL(read_during_protecting, open_page, {read_page, protect_page}, .preemptions = 5)
MODEL(read_during_opening, leave_unmapped, {read_page, open_page}, .preemptions = 5)
