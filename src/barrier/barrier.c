#include "barrier/barrier.h"

#include <signal.h>

#include "barrier/pointers.h"
#include "barrier/requests.h"
#include "config/options.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "space/pages.h"

#define PATIENCE_NS NS_PER_S
/* Programs often leave much of such a block untouched. */
#define LEAST_BUFFER_BYTES KIB
#define POLL_NS (20 * NS_PER_US)

/* The moves in flight, by the parity of the number of the marking that preceded them. A move counts
 * itself and then reads `heap.marking`; a marking writes that and then reads the count. All four
 * are sequentially consistent, so at least one sees the other. */
static atomic_uint moves[2];

static atomic_uint *moves_after(uint64_t marking) {
    return &moves[marking / MARKING_NUMBER_STEP % COUNT_OF(moves)];
}

/* The update that sets a mark does not keep a later plain store from being seen first. */
static void publish_marks(void) {
    atomic_thread_fence(memory_order_release);
}

static void mark_pages(uintptr_t address, size_t length) {
    if (length == 0 || address >= ADDRESS_SPACE_END) return;
    uintptr_t end = address + smaller(length, ADDRESS_SPACE_END - address);
    struct span pages = {align_down(address, PAGE_BYTES), align_up(end, PAGE_BYTES)};
    if (!pointers_mark_by_copy(pages)) requests_submit(pages);
    publish_marks();
}

void barrier_mark_word(uintptr_t word) {
    if (!(heap.marking & MARKING_UNDER_WAY)) return;
    pointers_mark_word(word, heap_size());
    publish_marks();
}

static bool is_open(heap_offset start, size_t size) {
    heap_offset first = align_down(start, PAGE_BYTES), end = align_up(start + size, PAGE_BYTES);
    heap_offset run_end;
    return pages_run(first, end, &run_end) == PAGE_OPEN && run_end == end;
}

/* An untouched page would fault twice: once to be read, and again to be zeroed. */
static void fault_for_writing(heap_offset start, size_t size) {
    for (heap_offset at = start; at < start + size; at = align_down(at, PAGE_BYTES) + PAGE_BYTES)
        atomic_compare_exchange_strong((volatile atomic_uintptr_t *)heap_pointer(at),
                                       &(uintptr_t){0}, 0);
}

/* A block too short to be unmapped is about to be zeroed, so reading it costs no page. */
void barrier_mark_block(heap_offset start, size_t size) {
    if (size >= PAGE_BYTES && (size >= options.unmap || !is_open(start, size))) {
        mark_pages(heap.base + start, size);
        return;
    }
    if (size >= LEAST_BUFFER_BYTES) fault_for_writing(start, size);
    pointers_mark_in_place(heap_pointer(start), size / sizeof(uintptr_t));
    publish_marks();
}

void barrier_before_erasing(uintptr_t address, size_t length) {
    barrier_fence();
    if (barrier_is_on()) mark_pages(address, length);
}

void barrier_before_erasing_unknown(void) {
    barrier_fence();
    if (barrier_is_on()) requests_await_end();
}

/* A thread is not counted while it marks, since it may then wait for the sweep. A seccomp
 * filter may answer the move with SIGSYS, which is fatal if it is blocked. */
struct move barrier_begin_move(uintptr_t address, size_t length) {
    for (;;) {
        struct move move = {.marking = heap.marking};
        if (move.marking & MARKING_WITH_BARRIER) mark_pages(address, length);
        move.signal_mask = thread_block_signals_except(SIGSYS);
        ++*moves_after(move.marking);
        if (heap.marking / MARKING_NUMBER_STEP == move.marking / MARKING_NUMBER_STEP) return move;
        barrier_end_move(move);
    }
}

void barrier_end_move(struct move move) {
    --*moves_after(move.marking);
    thread_restore_signals(move.signal_mask);
}

/* Bounded, because a move can wait for a thread of the program's that serves a userfaultfd. */
static bool await_moves(const atomic_uint *count) {
    for (uint64_t waited = 0; *count != 0; waited += POLL_NS) {
        if (waited > PATIENCE_NS) return false;
        os_sleep_ns(POLL_NS);
    }
    return true;
}

static uint64_t between_markings(void) {
    return heap.marking & ~(uint64_t)(MARKING_UNDER_WAY | MARKING_WITH_BARRIER);
}

void barrier_start(void) {
    if (options.freed == FREED_KEEP) heap.marking |= FREED_BLOCKS_ARE_KEPT;
}

bool barrier_begin_marking(bool ends_in_stop) {
    uint64_t last = between_markings(), next = last + MARKING_NUMBER_STEP;
    if (ends_in_stop) {
        heap.marking = next | MARKING_UNDER_WAY;
        return true;
    }
    /* Any move that is counted here outlasted the last marking's patience. */
    if (!await_moves(moves_after(next))) return false;
    requests_open();
    heap.marking = next | MARKING_UNDER_WAY | MARKING_WITH_BARRIER;
    barrier_fence();
    return await_moves(moves_after(last));
}

void barrier_end_marking(void) {
    barrier_after_reading_roots();
    heap.marking = between_markings();
    requests_close();
}

void barrier_reset_in_child(void) {
    heap.marking = between_markings();
    for (size_t i = 0; i < COUNT_OF(moves); i++) moves[i] = 0;
    pointers_reset_in_child();
    requests_reset_in_child();
}
