/* MineSweeper's optional API. Protection itself needs none of this: preload the library. */
#ifndef MINESWEEPER_H
#define MINESWEEPER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum minesweeper_protection {
    /* The program's malloc is not ours. */
    MINESWEEPER_PROTECTION_OFF,
    MINESWEEPER_PROTECTION_ACTIVE,
    /* The last sweep was incomplete: the guarantee holds, but nothing is being reused. */
    MINESWEEPER_PROTECTION_WITHHOLDING
};

enum minesweeper_mode { MINESWEEPER_FULLY_CONCURRENT, MINESWEEPER_MOSTLY_CONCURRENT };

/* How the mostly concurrent mode learns which pages were written during a sweep. */
enum minesweeper_tracker {
    MINESWEEPER_TRACKER_NONE,
    MINESWEEPER_TRACKER_USERFAULTFD,
    MINESWEEPER_TRACKER_SOFT_DIRTY,
    MINESWEEPER_TRACKER_FULL_SCAN
};

/* What the last sweep had to do without; before the first, and after the process has given up
 * rights, what the next is expected to. These cost time or memory. */
enum minesweeper_fallback {
    MINESWEEPER_FALLBACK_NO_THREADS = 1 << 0,
    MINESWEEPER_FALLBACK_NO_PROC_MAPS = 1 << 1,
    MINESWEEPER_FALLBACK_NO_PAGEMAP = 1 << 2,
    MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV = 1 << 3,
    MINESWEEPER_FALLBACK_UNSEEN_SECCOMP = 1 << 4,
    MINESWEEPER_FALLBACK_NO_FDINFO = 1 << 5
};

/* Later releases only ever add fields, at the end. A fork child inherits its parent's counts. */
struct minesweeper_counters {
    uint64_t protection; /* enum minesweeper_protection */
    uint64_t mode;       /* enum minesweeper_mode */
    uint64_t tracker;    /* enum minesweeper_tracker */
    uint64_t fallbacks;  /* enum minesweeper_fallback, or-ed */

    uint64_t sweeps;            /* Complete ones. */
    uint64_t incomplete_sweeps; /* These released nothing. */
    uint64_t sweep_total_ns;
    uint64_t scanned_bytes;
    uint64_t released_bytes;

    uint64_t heap_bytes;        /* In use now, or cached by a thread. */
    uint64_t quarantined_bytes; /* Freed and not yet released, the pinned included. */
    uint64_t pinned_bytes;      /* Kept back by the last complete sweep. */

    uint64_t pauses; /* Times that a thread waited because sweeps had fallen behind. */
    uint64_t pause_total_ns;
    uint64_t bad_frees;

    uint64_t stops; /* Of the world: in the mostly concurrent mode, or to poison pointers. */
    uint64_t failed_stops;
    uint64_t stop_total_ns;
    uint64_t stop_max_ns;
    uint64_t stop_p99_ns;

    uint64_t writes_after_free; /* Blocks that the write_after_free option found written. */

    uint64_t skipped_bytes; /* Writable memory that the last sweep left out, such as a device's. */

    uint64_t poisoned_pointers; /* Redirected by dangling=poison. */
    uint64_t poisoned_blocks;   /* The freed blocks that those pointed into. */
};

/* Runs a sweep that covers every block that this thread has freed, and waits for it.
 * Returns 0 if the sweep was complete, and -1 if it was not or protection is off. */
int minesweeper_sweep(void);

/* Sweeps, then logs the blocks that stay pinned and where the pointers to them live, as pins=1 does
 * at exit. Returns how many blocks those are; -1 if protection is off or a report is under way. */
long minesweeper_report_pins(void);

/* Pass sizeof *counters. Fields that this library does not know read as zero. */
void minesweeper_read_counters(struct minesweeper_counters *counters, size_t size);

/* Such as "1.0.0". */
const char *minesweeper_version(void);

#ifdef __cplusplus
}
#endif

#endif
