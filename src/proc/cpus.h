/* How many CPUs are available. */
#pragma once

/* The CPUs that this thread can keep busy, by its affinity and its cgroup's quota. At least 1. */
unsigned cpus_usable(void);
