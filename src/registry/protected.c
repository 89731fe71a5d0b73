#include "registry/protected.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "os/linux.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "proc/reader.h"
#include "proc/residency.h"

/* Keys and guard pages are this short. They are recorded even while /proc's mem would do, because a
 * daemon protects them first and gives up its rights later. */
#define LONGEST_ALWAYS_RECORDED (256 * KIB)
/* The most to read with no way to tell which pages hold data. */
#define LONGEST_BLIND_RECORD (64 * MIB)
/* A move can wait for a thread of the program's that serves a userfaultfd. */
enum { MOST_WAITS_OF_A_MILLISECOND = 1000 };

/* Its holder blocks every signal, so that a sweep can take it during a stop. */
static struct lock lock;
/* The calls that may hide data without a record: how many have begun, and how many have ended. */
static _Atomic uint64_t omissions_begun, omissions_ended;
static uint64_t ended_before_listing;
/* How many calls have records in transit. It changes under the lock. */
static futex_word moves;
/* Whether the present sweep has given up waiting for them. */
static atomic_bool is_out_of_patience;

/* Not on the stack, which may be a signal handler's. */
static unsigned char in_core[MINCORE_PAGES];
static uintptr_t copy[LARGEST_PAGE_BYTES / sizeof(uintptr_t)];

static bool hides_pages(int protection) {
    return (protection & ~PROT_EXEC) == PROT_NONE;
}

/* The kernel's copy comes first, because it refuses a device's memory. */
static bool copy_page(int thread_id, uintptr_t page) {
    long copied = reader_copy_by_system_call(thread_id, copy, page, PAGE_BYTES);
    if (copied > 0 || copied == -EFAULT) return copied > 0;
    if (!reader_can_read(page)) return false;
    memcpy(copy, (const void *)page, PAGE_BYTES);
    return true;
}

/* With the program's key, so that this fails whenever the program's call will. */
static bool make_read_only(uintptr_t page, struct protection wanted) {
    return os_call(wanted.key == NO_KEY ? SYS_mprotect : SYS_pkey_mprotect, (long)page, PAGE_BYTES,
                   wanted.rights | PROT_READ, wanted.key) == 0;
}

/* A page that cannot be read is protected already, and keeps the record that it has. */
static bool record_page(int thread_id, uintptr_t page, struct protection protection) {
    if (!copy_page(thread_id, page)) return true;
    /* Another thread could write to the page between our copy and the program's call. */
    bool is_final =
        __libc_single_threaded || (make_read_only(page, protection) && copy_page(thread_id, page));
    return is_final && protected_table_set(page, copy);
}

static bool record_pages(struct span pages, struct protection protection) {
    bool is_short = pages.end - pages.start <= LONGEST_BLIND_RECORD;
    bool has_swap = memory_swap_in_use(), whole = is_short || !has_swap;
    int thread_id = os_thread_id();
    while (pages.start < pages.end) {
        size_t count = smaller((pages.end - pages.start) / PAGE_BYTES, MINCORE_PAGES);
        long error =
            os_call(SYS_mincore, (long)pages.start, (long)(count * PAGE_BYTES), (long)in_core);
        /* With a hole in its range the program's call will fail, and must find nothing changed. */
        if (error == -ENOMEM || (error != 0 && !is_short)) return false;
        bool reads_all = is_short && (error != 0 || has_swap);
        for (size_t i = 0; i < count; i++, pages.start += PAGE_BYTES)
            if (reads_all || (in_core[i] & 1))
                whole &= record_page(thread_id, pages.start, protection);
    }
    return whole;
}

/* Tried each time, since a chroot or a change of user or of dumpability ends the right to read. */
static bool needs_record(struct span pages) {
    return pages.end - pages.start <= LONGEST_ALWAYS_RECORDED || !reader_reads_protected_pages();
}

static bool remove_records(struct span pages, bool (*chooses)(uintptr_t page)) {
    if (!protected_table_may_have(pages)) return false;
    uint64_t mask = thread_block_every_signal();
    lock_acquire(&lock);
    uint64_t rights = cpu_open_protection_keys();
    bool removed = protected_table_remove(pages, chooses);
    cpu_restore_protection_keys(rights);
    lock_release(&lock);
    thread_restore_signals(mask);
    return removed;
}

static bool is_accessible(uintptr_t page) {
    return !memory_would_fault(page);
}

static bool record_under_lock(struct span pages, struct protection protection) {
    uint64_t mask = thread_block_every_signal();
    lock_acquire(&lock);
    uint64_t rights = cpu_open_protection_keys();
    bool whole = record_pages(pages, protection);
    cpu_restore_protection_keys(rights);
    /* The program may have protected the page to keep a secret. */
    explicit_bzero(copy, PAGE_BYTES);
    lock_release(&lock);
    thread_restore_signals(mask);
    return whole;
}

bool protected_before_change(struct span pages, struct protection protection) {
    if (!hides_pages(protection.rights) || pages.start == pages.end) return false;
    /* These were opened or replaced behind our back. */
    remove_records(pages, is_accessible);
    bool omits = !needs_record(pages) || !record_under_lock(pages, protection);
    omissions_begun += omits;
    return omits;
}

/* The call may have failed, or another thread may have protected a page again. */
void protected_after_change(struct span pages, int protection) {
    if (!hides_pages(protection)) remove_records(pages, is_accessible);
    /* khugepaged would add zeros that look like data with no record. It passes over cold pages. */
    if (protection == PROT_NONE && protected_table_may_have(pages))
        memory_advise(pages.start, pages.end - pages.start, LINUX_MADV_COLD);
}

bool protected_before_unmapping(struct span pages) {
    if (!protected_table_may_have(pages)) return false;
    omissions_begun++;
    if (remove_records(pages, NULL)) return true;
    protected_retract_omission();
    return false;
}

bool protected_before_duplicating(struct span pages) {
    bool omits = protected_table_may_have(pages);
    omissions_begun += omits;
    return omits;
}

static void note_omission(void) {
    omissions_begun++;
    omissions_ended++;
}

/* The records leave the table at once, since another thread may get the old addresses. No stop
 * comes until they are back. SIGSYS, a filter's answer to the call, is fatal if it is blocked. */
struct protected_move protected_before_moving(struct span pages) {
    struct protected_move move = {.records.origin = pages};
    if (!protected_table_may_have(pages)) return move;
    move.signal_mask = thread_block_every_signal();
    lock_acquire(&lock);
    moves++; /* First, for the child of a fork in between. */
    move.records = protected_table_take(pages);
    moves -= move.records.nodes == NULL;
    lock_release(&lock);
    uint64_t still_blocked = move.records.nodes != NULL ? ~SIGNAL_BIT(SIGSYS) : 0;
    thread_restore_signals(move.signal_mask | still_blocked);
    return move;
}

void protected_after_moving(struct protected_move move, struct span destination,
                            bool may_leave_data) {
    if (destination.start != move.records.origin.start) remove_records(destination, NULL);
    if (move.records.nodes == NULL) return;
    if (may_leave_data) note_omission();
    thread_block_every_signal();
    lock_acquire(&lock);
    protected_table_put(move.records, destination);
    moves--;
    lock_release(&lock);
    futex_wake_all(&moves);
    thread_restore_signals(move.signal_mask);
}

void protected_end_omission(void) {
    omissions_ended++;
}

void protected_retract_omission(void) {
    omissions_begun--;
}

static enum protected_state look_up(uintptr_t page, protected_visitor *visit, void *context) {
    uint64_t rights = cpu_open_protection_keys();
    enum protected_state state = is_accessible(page)                           ? PAGE_IS_ACCESSIBLE
                                 : protected_table_visit(page, visit, context) ? PAGE_HAS_RECORD
                                                                               : PAGE_HAS_NO_RECORD;
    cpu_restore_protection_keys(rights);
    return state;
}

enum protected_state protected_visit(uintptr_t page, protected_visitor *visit, void *context) {
    for (int waits = 0;; waits++) {
        lock_acquire(&lock);
        enum protected_state state = look_up(page, visit, context);
        uint32_t in_transit = moves;
        lock_release(&lock);
        if (state != PAGE_HAS_NO_RECORD || in_transit == 0) return state;
        if (is_out_of_patience || waits == MOST_WAITS_OF_A_MILLISECOND) break;
        futex_wait_for(&moves, in_transit, NS_PER_MS);
    }
    is_out_of_patience = true;
    return PAGE_HAS_NO_RECORD;
}

void protected_begin_listing(void) {
    ended_before_listing = omissions_ended;
    is_out_of_patience = false;
}

bool protected_is_whole(void) {
    return omissions_begun == 0 && !is_out_of_patience;
}

bool protected_is_whole_since_listing(void) {
    return omissions_begun == ended_before_listing && !is_out_of_patience;
}

void protected_reset_in_child(void) {
    lock_reset(&lock);
    omissions_ended = omissions_begun;
    if (moves != 0) note_omission();
    moves = 0;
}
