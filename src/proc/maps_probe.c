/* Lists mappings by bisection, without /proc. Two system calls that change nothing tell whether a
 * range is all free, and whether it is all mapped. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/syscall.h"
#include "proc/maps.h"

/* mmap refuses lower addresses outright. */
#define LOWEST_ADDRESS (64 * KIB)
/* A system call for each page of a vast reservation would take too long. */
#define LONGEST_RUN_BY_PAGES (4 * GIB)
/* From a low address, mmap refuses a length that only the wider address space could hold. */
#define LONGEST_STEP ((size_t)1 << 46)

enum answer { NO, YES, UNANSWERED };
typedef enum answer question(uintptr_t start, uintptr_t end);

/* Neither private nor shared, this request always fails; but the kernel looks for an overlap
 * before it looks at the type. */
static enum answer is_all_free(uintptr_t start, uintptr_t end) {
    long result = os_call(SYS_mmap, (long)start, (long)(end - start), PROT_NONE,
                          MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    /* Under mlockall it fails with EAGAIN instead, which is also checked after the overlap. */
    if (result == -EINVAL || result == -EAGAIN) return YES;
    return result == -EEXIST ? NO : UNANSWERED;
}

/* MS_ASYNC does nothing but check the range. */
static enum answer is_all_mapped(uintptr_t start, uintptr_t end) {
    long result = os_call(SYS_msync, (long)start, (long)(end - start), MS_ASYNC);
    return result == 0 ? YES : result == -ENOMEM ? NO : UNANSWERED;
}

/* For a filter that forbids msync. Finding a run too long is slow, so it is not soon repeated. */
static bool advance_by_pages(uintptr_t *cursor, uintptr_t space_end) {
    enum { REST_PER_TRY = 20 };
    static uint64_t rest_until;
    uint64_t began = os_now_ns();
    if (began < rest_until) return false;
    uintptr_t end = smaller(*cursor + LONGEST_RUN_BY_PAGES, space_end);
    for (; *cursor < end; *cursor += PAGE_BYTES) {
        enum answer answer = is_all_free(*cursor, *cursor + PAGE_BYTES);
        if (answer != NO) return answer == YES;
    }
    if (end == space_end) return true;
    rest_until = began + REST_PER_TRY * (os_now_ns() - began);
    return false;
}

/* Moves the cursor over the longest run of pages for which the answer is yes. */
static bool advance_while(question *ask, uintptr_t *cursor, uintptr_t space_end) {
    size_t step = PAGE_BYTES;
    for (bool growing = true; step >= PAGE_BYTES;
         step = growing ? smaller(step * 2, LONGEST_STEP) : step / 2) {
        enum answer answer = step <= space_end - *cursor ? ask(*cursor, *cursor + step) : NO;
        if (answer == UNANSWERED) return false;
        if (answer == YES)
            *cursor += step;
        else
            growing = false;
    }
    return true;
}

static bool probing_works(void) {
    uintptr_t own_page = align_down((uintptr_t)&probing_works, PAGE_BYTES);
    return is_all_free(own_page, own_page + PAGE_BYTES) == NO;
}

/* The kernel refuses the question beyond the end of its address space, but also while the process
 * has too many mappings. So the widest end that was ever answered stands, and a narrower one counts
 * only if the same refusal comes twice. */
static uintptr_t find_space_end(void) {
    static _Atomic uintptr_t widest;
    uintptr_t least = larger(machine_usual_address_end(), widest), end = ADDRESS_SPACE_END;
    while (end > least && is_all_free(end - PAGE_BYTES, end) == UNANSWERED) {
        if (!probing_works()) return 0;
        if (is_all_free(end - PAGE_BYTES, end) == UNANSWERED) end /= 2;
    }
    if (end > least) widest = end;
    return end;
}

static void report(uintptr_t start, uintptr_t end, enum mapping_kind kind, mapping_visitor *visit,
                   void *context) {
    struct mapping run = {
        {start, end}, kind, .readable = true, .writable = true, .may_be_swapped = true};
    if (start < end) visit(&run, context);
}

/* Dumping is already on for ordinary memory, and cannot be turned on for the kernel's or for
 * MAP_DROPPABLE pages. Only the latter refuse to be kept across a fork. */
static bool is_kernels_page(uintptr_t page) {
    return os_call(SYS_madvise, (long)page, PAGE_BYTES, MADV_DODUMP) == -EINVAL &&
           os_call(SYS_madvise, (long)page, PAGE_BYTES, MADV_KEEPONFORK) != -EINVAL;
}

/* The kernel's clock pages lie just below the vDSO. They count as resident, yet refuse reads. */
static uintptr_t start_of_clock_pages(uintptr_t lowest, uintptr_t vdso) {
    enum { MOST_CLOCK_PAGES = 8 };
    uintptr_t start = vdso;
    while (start > lowest && vdso - start < MOST_CLOCK_PAGES * PAGE_BYTES &&
           is_kernels_page(start - PAGE_BYTES))
        start -= PAGE_BYTES;
    return start;
}

bool maps_probe(mapping_visitor *visit, void *context) {
    uintptr_t end = probing_works() ? find_space_end() : 0;
    if (end == 0) return false;
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    for (uintptr_t cursor = LOWEST_ADDRESS; cursor < end;) {
        if (!advance_while(is_all_free, &cursor, end)) return false;
        uintptr_t start = cursor;
        if (!advance_while(is_all_mapped, &cursor, end) && !advance_by_pages(&cursor, end))
            return false;
        if (span_holds((struct span){start, cursor}, vdso)) {
            report(start, start_of_clock_pages(start, vdso), MAPPING_UNKNOWN, visit, context);
            start = vdso;
        }
        report(start, cursor, MAPPING_UNKNOWN, visit, context);
    }
    return true;
}
