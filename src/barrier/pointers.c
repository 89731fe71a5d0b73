#include "barrier/pointers.h"

#include "arch/scan.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "proc/reader.h"
#include "proc/residency.h"

/* Beyond these, asking the sweeping thread costs little next to doing it here. */
#define LONGEST_RANGE (16 * MIB)
#define MOST_COPIED_BYTES (512 * KIB)
#define PIECE_BYTES (16 * KIB)

/* Not on the stack, which may be small, and where a copy would pin blocks. */
static struct buffer {
    atomic_bool taken;
    unsigned char in_core[LONGEST_RANGE / SMALLEST_PAGE_BYTES];
    uintptr_t piece[PIECE_BYTES / sizeof(uintptr_t)];
} buffers[4];

enum { RUN_WORDS = 4 * SCAN_STEP_WORDS };

/* Returns how many words it has dealt with. */
static NOINLINE size_t mark_whole_steps(const uintptr_t *words, size_t count, size_t heap_bytes) {
    static _Atomic(scan_kernel *) chosen;
    scan_kernel *kernel = load_relaxed(&chosen);
    if (kernel == NULL) chosen = kernel = scan_fastest().kernel;
    size_t targets[RUN_WORDS + SCAN_OUTPUT_SLACK];
    scan_mask masks[RUN_WORDS / SCAN_STEP_WORDS];
    count = align_down(count, SCAN_STEP_WORDS);
    for (size_t done = 0; done < count; done += RUN_WORDS) {
        size_t found = kernel(words + done, smaller(count - done, RUN_WORDS), heap.base, heap_bytes,
                              targets, masks);
        for (size_t i = 0; i < found; i++)
            if (unlikely(shadow_is_candidate(targets[i]))) shadow_mark(targets[i]);
    }
    return count;
}

void pointers_mark_in_place(const uintptr_t *words, size_t count) {
    size_t heap_bytes = heap_size();
    size_t done =
        count >= 2 * (size_t)SCAN_STEP_WORDS ? mark_whole_steps(words, count, heap_bytes) : 0;
    for (; done < count; done++) pointers_mark_word(words[done], heap_bytes);
}

static bool mark_run(struct buffer *buffer, int thread_id, struct span run) {
    for (size_t length; run.start < run.end; run.start += length) {
        length = smaller(run.end - run.start, PIECE_BYTES);
        if (reader_copy_by_system_call(thread_id, buffer->piece, run.start, length) != (long)length)
            return false;
        pointers_mark_in_place(buffer->piece, length / sizeof(uintptr_t));
    }
    return true;
}

static bool mark_resident(struct buffer *buffer, struct span pages) {
    size_t count = (pages.end - pages.start) / PAGE_BYTES, resident = 0;
    /* Before mincore: a page can be in swap only if there is swap then. */
    bool may_be_swapped = memory_swap_exists();
    for (size_t page = 0; page < count; page += MINCORE_PAGES)
        if (os_call(SYS_mincore, (long)(pages.start + page * PAGE_BYTES),
                    (long)(smaller(count - page, MINCORE_PAGES) * PAGE_BYTES),
                    (long)(buffer->in_core + page)) != 0)
            return false;
    for (size_t page = 0; page < count; page++) resident += buffer->in_core[page] & 1;
    if (resident * PAGE_BYTES > MOST_COPIED_BYTES || (resident < count && may_be_swapped))
        return false;
    int thread_id = os_thread_id();
    for (size_t page = 0, end; resident > 0; page = end + 1) {
        for (end = page; end < count && (buffer->in_core[end] & 1);) end++;
        resident -= end - page;
        struct span run = {pages.start + page * PAGE_BYTES, pages.start + end * PAGE_BYTES};
        if (!mark_run(buffer, thread_id, run)) return false;
    }
    return true;
}

bool pointers_mark_by_copy(struct span pages) {
    if (pages.end - pages.start > LONGEST_RANGE) return false;
    for (struct buffer *buffer = buffers; buffer < buffers + COUNT_OF(buffers); buffer++) {
        if (atomic_exchange(&buffer->taken, true)) continue;
        bool marked = mark_resident(buffer, pages);
        buffer->taken = false;
        return marked;
    }
    return false;
}

void pointers_reset_in_child(void) {
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i].taken) buffers[i].taken = false;
}
