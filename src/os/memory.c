#include "os/memory.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "os/file.h"
#include "os/linux.h"
#include "os/syscall.h"

static int map_exactly(uintptr_t address, size_t length, int protection, int flags) {
    long result = os_call(SYS_mmap, (long)address, (long)length, protection, flags, -1);
    if (result < 0) return (int)result;
    if ((uintptr_t)result == address) return 0;
    memory_unmap(result, length);
    return -EEXIST;
}

/* A bare hint comes first, since every kernel and sandbox knows it. But some kernels from Linux 6.7
 * on ignore the hint for a long mapping unless a huge page more is free behind it. */
int memory_map_at(uintptr_t address, size_t length, enum memory_use use) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (use == MEMORY_FOR_TABLES ? MAP_NORESERVE : 0);
    int protection = use == MEMORY_FOR_TRIAL ? PROT_NONE : PROT_READ | PROT_WRITE;
    int error = map_exactly(address, length, protection, flags);
    if (error != -EEXIST) return error;
    return map_exactly(address, length, protection, flags | MAP_FIXED_NOREPLACE) == 0 ? 0 : error;
}

bool memory_replace(uintptr_t address, size_t length) {
    return os_call(SYS_mmap, (long)address, (long)length, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) == (long)address;
}

bool memory_unmap(uintptr_t address, size_t length) {
    return os_call(SYS_munmap, (long)address, (long)length) == 0;
}

bool memory_protect(uintptr_t address, size_t length, int protection) {
    return os_call(SYS_mprotect, (long)address, (long)length, protection) == 0;
}

bool memory_advise(uintptr_t address, size_t length, int advice) {
    return os_call(SYS_madvise, (long)address, (long)length, advice) == 0;
}

/* An emulator may answer advice with success and do nothing, so the first discard is checked. */
void memory_discard(uintptr_t address, size_t length) {
    static atomic_bool proven;
    volatile char *witness = proven || length == 0 ? NULL : (char *)address;
    if (witness != NULL) *witness = 1;
    if (!memory_advise(address, length, MADV_DONTNEED) || (witness != NULL && *witness != 0))
        memset((void *)address, 0, length);
    else if (witness != NULL)
        proven = true;
}

/* By a wait that ends at once, which is a call that any program with threads makes. */
bool memory_would_fault(uintptr_t page) {
    const long unlikely_value = 0x5eed1e55;
    return os_call(SYS_futex, (long)page, FUTEX_WAIT_PRIVATE, unlikely_value,
                   (long)&(struct timespec){0}) == -EFAULT;
}

/* An emulator may answer advice with success, so it must first refuse the page at address zero. */
bool memory_is_readable(uintptr_t address, size_t length) {
    static atomic_bool proven;
    if (!proven) proven = os_call(SYS_madvise, 0, PAGE_BYTES, LINUX_MADV_POPULATE_READ) == -ENOMEM;
    return proven && memory_advise(address, length, LINUX_MADV_POPULATE_READ);
}

/* A protected page gives EINVAL. */
bool memory_has_no_backing(uintptr_t page) {
    return os_call(SYS_madvise, (long)page, PAGE_BYTES, LINUX_MADV_POPULATE_READ) == -EFAULT;
}

bool memory_guard(uintptr_t address, size_t length) {
    return memory_advise(address, length, LINUX_MADV_GUARD_INSTALL) && memory_would_fault(address);
}

bool memory_unguard(uintptr_t address, size_t length) {
    if (memory_advise(address, length, LINUX_MADV_GUARD_REMOVE)) return true;
    /* A filter installed since may forbid that advice; a new mapping has no guards either. */
    return memory_replace(address, length);
}

size_t memory_anonymous_bytes(void) {
    char text[128];
    const char *cursor = text;
    uint64_t mapped_pages = 0, resident_pages = 0, other_pages = 0;
    if (file_read_start("/proc/thread-self/statm", text, sizeof text) &&
        parse_number(&cursor, 10, &mapped_pages) && parse_number(&cursor, 10, &resident_pages))
        parse_number(&cursor, 10, &other_pages);
    return (resident_pages - smaller(resident_pages, other_pages)) * PAGE_BYTES;
}

size_t memory_unshared_bytes(void) {
    uint64_t kibibytes = 0;
    file_read_field("/proc/thread-self/smaps_rollup", "Private_Dirty:", &kibibytes);
    return kibibytes * KIB;
}

static bool count_unlimited(const char *line, void *count) {
    static const char *const labels[] = {"Max address space", "Max data size"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (!starts_with(line, labels[i])) continue;
        const char *soft_limit = line + strlen(labels[i]);
        *(unsigned *)count += starts_with(soft_limit + strspn(soft_limit, " "), "unlimited");
    }
    return true;
}

bool memory_mappings_are_limited(void) {
    enum { LIMITS_ON_MAPPINGS = 2 };
    struct rlimit addresses = {0}, data = {0};
    if (os_call(SYS_prlimit64, 0, RLIMIT_AS, 0, (long)&addresses) == 0 &&
        os_call(SYS_prlimit64, 0, RLIMIT_DATA, 0, (long)&data) == 0)
        return addresses.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
    char buffer[512];
    unsigned unlimited = 0;
    file_visit_lines("/proc/self/limits", buffer, sizeof buffer, count_unlimited, &unlimited);
    return unlimited < LIMITS_ON_MAPPINGS;
}

bool memory_mappings_are_costly(void) {
    enum { STRICT_OVERCOMMIT = 2 };
    uint64_t overcommit = STRICT_OVERCOMMIT, locked_kibibytes = UINT64_MAX;
    file_read_field("/proc/sys/vm/overcommit_memory", "", &overcommit);
    file_read_field("/proc/thread-self/status", "VmLck:", &locked_kibibytes);
    /* A few locked pages are keys; more is mlockall. */
    return memory_mappings_are_limited() || overcommit == STRICT_OVERCOMMIT ||
           locked_kibibytes >= MIB / KIB;
}

bool memory_swap_exists(void) {
    struct sysinfo system = {0};
    return os_call(SYS_sysinfo, (long)&system) != 0 || system.totalswap != 0;
}

bool memory_swap_in_use(void) {
    struct sysinfo system = {0};
    return os_call(SYS_sysinfo, (long)&system) != 0 || system.freeswap != system.totalswap;
}

bool memory_has_huge_pages(void) {
    uint64_t kibibytes = 0;
    return !file_read_field("/proc/meminfo", "Hugetlb:", &kibibytes) || kibibytes != 0;
}

uint64_t memory_machine_swap_ins(void) {
    uint64_t from_devices = 0, from_zswap = 0;
    if (!file_read_field("/proc/vmstat", "pswpin ", &from_devices)) return UNKNOWN_COUNT;
    file_read_field("/proc/vmstat", "zswpin ", &from_zswap);
    return from_devices + from_zswap;
}

uint64_t memory_major_faults(void) {
    struct rusage usage = {0};
    return os_call(SYS_getrusage, RUSAGE_SELF, (long)&usage) == 0 ? (uint64_t)usage.ru_majflt
                                                                  : UNKNOWN_COUNT;
}
