#include "barrier/pointers.h"

#include <string.h>

#include "arch/scan.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "proc/reader.h"

/* Beyond this, asking the sweeping thread costs little next to the reading. */
#define LONGEST_COPY (512 * KIB)
#define PIECE_BYTES SMALLEST_PAGE_BYTES
/* The piece, and the frames of the calls that copy and scan it. */
#define STACK_BYTES (PIECE_BYTES + 2 * KIB)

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

static NOINLINE bool mark_resident(struct span pages) {
    unsigned char in_core[LONGEST_COPY / SMALLEST_PAGE_BYTES];
    uintptr_t piece[PIECE_BYTES / sizeof(uintptr_t)];
    size_t length = pages.end - pages.start;
    /* Before mincore: a page can be in swap only if there is swap then. */
    bool may_be_swapped = memory_swap_exists();
    if (os_call(SYS_mincore, (long)pages.start, (long)length, (long)in_core) != 0) return false;
    int thread_id = os_thread_id();
    for (size_t done = 0; done < length; done += PIECE_BYTES) {
        if (!(in_core[done / PAGE_BYTES] & 1)) {
            if (may_be_swapped) return false;
            continue;
        }
        if (reader_copy_by_system_call(thread_id, piece, pages.start + done, PIECE_BYTES) !=
            (long)PIECE_BYTES)
            return false;
        pointers_mark_in_place(piece, COUNT_OF(piece));
    }
    return true;
}

/* What was erased must not live on in the stack, where it would pin blocks. */
static NOINLINE void scrub_copy(void) {
    char area[STACK_BYTES];
    explicit_bzero(area, sizeof area);
}

bool pointers_mark_by_copy(struct span pages) {
    if (pages.end - pages.start > LONGEST_COPY) return false;
    bool marked = mark_resident(pages);
    scrub_copy();
    return marked;
}
