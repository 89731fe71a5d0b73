#include "paging.h"

#include <fcntl.h>
#include <sched.h>

bool is_out_of_core(const void *page) {
    unsigned char in_core;
    CHECK(mincore((void *)page, PAGE, &in_core) == 0);
    return !(in_core & 1);
}

static bool page_out_from_this_cpu(void *page) {
    CHECK(madvise(page, PAGE, MADV_PAGEOUT) == 0);
    return is_out_of_core(page);
}

/* A page that was just faulted in waits in a list of that CPU, and madvise drains only its own. */
bool page_out(void *page) {
    if (page_out_from_this_cpu(page)) return true;
    cpu_set_t allowed, only;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    bool left = false;
    for (int cpu = 0; cpu < CPU_SETSIZE && !left; cpu++) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        CPU_ZERO(&only);
        CPU_SET(cpu, &only);
        CHECK(sched_setaffinity(0, sizeof only, &only) == 0);
        left = page_out_from_this_cpu(page);
    }
    CHECK(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
    return left;
}

bool is_in_page_tables(const void *page) {
    enum { PRESENT_BIT = 63 };
    uint64_t entry;
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    CHECK(pread(pagemap, &entry, sizeof entry, (uintptr_t)page / PAGE * sizeof entry) ==
          sizeof entry);
    close(pagemap);
    return entry >> PRESENT_BIT;
}
