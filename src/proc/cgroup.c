#include "proc/cgroup.h"

#include <string.h>

#include "os/file.h"

enum { PATH_CAPACITY = 1024, LONGEST_FILE_NAME = 32 };

const struct cgroup_files cgroup_own_files = {"/proc/thread-self/cgroup", "/sys/fs/cgroup"};

struct folder {
    char path[PATH_CAPACITY + LONGEST_FILE_NAME];
    size_t length;
    bool unified; /* Version 2. */
};

struct search {
    const struct cgroup_files *files;
    const char *controller;
    size_t (*read_limit)(struct folder *folder);
    size_t tightest;
};

static const char *file_in(struct folder *folder, const char *name) {
    folder->path[folder->length] = '/';
    strcpy(folder->path + folder->length + 1, name);
    return folder->path;
}

static bool read_value(struct folder *folder, const char *name, uint64_t *value) {
    return file_read_field(file_in(folder, name), "", value);
}

static size_t read_cpu_quota(struct folder *folder) {
    uint64_t quota = 0, period = 0;
    char text[64];
    const char *cursor = text;
    if (!folder->unified) {
        if (read_value(folder, "cpu.cfs_quota_us", &quota))
            read_value(folder, "cpu.cfs_period_us", &period);
    } else if (file_read_start(file_in(folder, "cpu.max"), text, sizeof text) &&
               parse_number(&cursor, 10, &quota)) {
        parse_number(&cursor, 10, &period);
    }
    return period > 0 ? (quota + period - 1) / period : SIZE_MAX;
}

static size_t read_memory_headroom(struct folder *folder) {
    /* Version 1 writes "no limit" as a number near 2^63. */
    const uint64_t unlimited = UINT64_C(1) << 62;
    uint64_t limit = UINT64_MAX, high = UINT64_MAX, used = 0, idle_cache = 0;
    read_value(folder, folder->unified ? "memory.max" : "memory.limit_in_bytes", &limit);
    if (folder->unified) read_value(folder, "memory.high", &high);
    limit = smaller(limit, high);
    if (limit >= unlimited) return SIZE_MAX;
    read_value(folder, folder->unified ? "memory.current" : "memory.usage_in_bytes", &used);
    file_read_field(file_in(folder, "memory.stat"),
                    folder->unified ? "inactive_file " : "total_inactive_file ", &idle_cache);
    return limit - smaller(limit, used - smaller(used, idle_cache));
}

static bool lists_controller(const char *list, const char *list_end, const char *controller) {
    while (list < list_end) {
        size_t length = strcspn(list, ",:");
        if (length == strlen(controller) && starts_with(list, controller)) return true;
        list += length + 1;
    }
    return false;
}

/* A line is ID:CONTROLLERS:PATH, with no controllers for version 2. */
static bool search_hierarchy(const char *line, void *context) {
    struct search *search = context;
    const char *controllers = strchr(line, ':');
    const char *group = controllers != NULL ? strchr(++controllers, ':') : NULL;
    if (group == NULL) return true;
    struct folder folder = {.unified = group == controllers};
    if (!folder.unified && !lists_controller(controllers, group, search->controller)) return true;
    group++;
    if (strlen(search->files->mount) + strlen(search->controller) + strlen(group) >= PATH_CAPACITY)
        return true;

    char *end = stpcpy(folder.path, search->files->mount);
    if (!folder.unified) end = stpcpy(stpcpy(end, "/"), search->controller);
    size_t root_length = end - folder.path;
    folder.length = stpcpy(end, strcmp(group, "/") == 0 ? "" : group) - folder.path;
    for (;;) {
        search->tightest = smaller(search->tightest, search->read_limit(&folder));
        if (folder.length <= root_length) return true;
        do folder.length--;
        while (folder.length > root_length && folder.path[folder.length] != '/');
    }
}

static size_t tightest_limit(struct search search) {
    char buffer[PATH_CAPACITY];
    search.tightest = SIZE_MAX;
    file_visit_lines(search.files->membership, buffer, sizeof buffer, search_hierarchy, &search);
    return search.tightest;
}

size_t cgroup_cpu_quota(const struct cgroup_files *files) {
    return tightest_limit((struct search){files, "cpu", .read_limit = read_cpu_quota});
}

size_t cgroup_memory_headroom(const struct cgroup_files *files) {
    return tightest_limit((struct search){files, "memory", .read_limit = read_memory_headroom});
}
