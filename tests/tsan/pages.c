/* No page is sealed or protected while a reader that saw it open is still reading it. */
#include "space/pages.h"

#include <sched.h>

#include "os/memory.h"
#include "support.h"

enum { READERS = 2, OWNERS = 2, BLOCK_PAGES = 4, PAGES = OWNERS * BLOCK_PAGES, ROUNDS = 1000 };

static atomic_uint owners_done, pages_read;
/* A plain word for each page, so that ThreadSanitizer sees what the kernel would do to it. */
static volatile bool accessible[PAGES];
/* The kernel orders the opening of a page before any access that succeeds. */
static atomic_uint openings[PAGES];

static bool set_accessible(uintptr_t address, size_t length, bool value) {
    for (size_t page = (address - heap.base) / PAGE_BYTES; length > 0; length -= PAGE_BYTES) {
        accessible[page] = value;
        if (value) atomic_fetch_add_explicit(&openings[page], 1, memory_order_release);
        page++;
    }
    return true;
}

/* The linker sends these calls here. */
int __wrap_memory_map_at(uintptr_t address, size_t length, enum memory_use use) {
    (void)use;
    return !set_accessible(address, length, true);
}

bool __wrap_memory_unguard(uintptr_t address, size_t length) {
    return set_accessible(address, length, true);
}

bool __wrap_memory_guard(uintptr_t address, size_t length) {
    return set_accessible(address, length, false);
}

bool __wrap_memory_unmap(uintptr_t address, size_t length) {
    return set_accessible(address, length, false);
}

static void read_open_pages(unsigned reader) {
    for (unsigned round = 0; load_relaxed(&owners_done) < OWNERS; round++) {
        heap_offset start = round % PAGES * PAGE_BYTES;
        heap_offset end = smaller(start + 3 * PAGE_BYTES, PAGES * PAGE_BYTES);
        if (!is_control) pages_claim(reader, start, end);
        for (heap_offset run_end; start < end; start = run_end) {
            if (pages_run(start, end, &run_end) != PAGE_OPEN) continue;
            if (round % 16 == 0) sched_yield();
            for (size_t page = start / PAGE_BYTES; page < run_end / PAGE_BYTES; page++) {
                atomic_load_explicit(&openings[page], memory_order_acquire);
                CHECK(accessible[page]);
                atomic_fetch_add_explicit(&pages_read, 1, memory_order_relaxed);
            }
        }
        pages_unclaim(reader);
    }
}

static void open_and_seal(unsigned owner) {
    size_t length = BLOCK_PAGES * PAGE_BYTES;
    heap_offset block = owner * length;
    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK(pages_open(block, length, 0));
        sched_yield();
        if (round % 2) {
            pages_note_altered(heap.base + block, PAGE_BYTES);
            set_accessible(heap.base + block, PAGE_BYTES, false);
            set_accessible(heap.base + block, PAGE_BYTES, true);
        }
        pages_seal(block, length);
        CHECK(page_state_at(block) < PAGE_OPEN);
    }
    atomic_fetch_add_explicit(&owners_done, 1, memory_order_relaxed);
}

static void take_part(unsigned thread) {
    thread < READERS ? read_open_pages(thread) : open_and_seal(thread - READERS);
}

void run_test(void) {
    run_threads(READERS + OWNERS, take_part);
    CHECK(pages_read > 0);
}
