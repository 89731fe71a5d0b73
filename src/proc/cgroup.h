/* Limits from cgroups of either version. Ancestors count: the tightest limit wins. */
#pragma once

#include "base/compiler.h"

struct cgroup_files {
    const char *membership, *mount;
};

extern const struct cgroup_files cgroup_own_files;

/* In whole CPUs, rounded up. SIZE_MAX if there is no limit, or none can be read. */
size_t cgroup_cpu_quota(const struct cgroup_files *files);
/* Bytes left under the limit, counting idle file cache as free. SIZE_MAX if there is no limit. */
size_t cgroup_memory_headroom(const struct cgroup_files *files);
