#include "proc/cpus.h"

#include <sched.h>

#include "os/syscall.h"
#include "proc/cgroup.h"

unsigned cpus_usable(void) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    os_call(SYS_sched_getaffinity, 0, sizeof allowed, (long)&allowed);
    return (unsigned)larger(1, smaller(CPU_COUNT(&allowed), cgroup_cpu_quota(&cgroup_own_files)));
}
