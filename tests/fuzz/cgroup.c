/* The input is the contents of the files below, between bars. */
#include "proc/cgroup.h"

#include <sys/stat.h>

#include "fuzz.h"

static const char *const paths[] = {
    "membership",
    "mount/a/cpu.max",
    "mount/a/memory.max",
    "mount/a/memory.high",
    "mount/a/memory.current",
    "mount/a/memory.stat",
    "mount/cpu/cpu.cfs_quota_us",
    "mount/cpu/cpu.cfs_period_us",
    "mount/memory/memory.limit_in_bytes",
    "mount/memory/memory.usage_in_bytes",
    "mount/memory/memory.stat",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const folders[] = {"mount", "mount/a", "mount/cpu", "mount/memory"};
    /* The parser follows the path that it is given, which must stay in our folder. */
    if (memmem(data, size, "..", 2) != NULL) return 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++) mkdir(folders[i], S_IRWXU);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const uint8_t *bar = memchr(data, '|', size);
        size_t length = bar != NULL ? (size_t)(bar - data) : size;
        write_file(paths[i], data, length);
        data += length + (bar != NULL);
        size -= length + (bar != NULL);
    }
    const struct cgroup_files files = {"membership", "mount"};
    cgroup_cpu_quota(&files);
    size_t headroom = cgroup_memory_headroom(&files);
    /* Usage above the limit must not wrap round to a vast headroom. */
    CHECK(headroom == SIZE_MAX || headroom < SIZE_MAX / 4 + 1);
    return 0;
}
