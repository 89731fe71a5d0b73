/* Statistics on how long the world stays stopped. */
#pragma once

#include <stdint.h>

/* Updates the counters of stops. The percentile is rounded up, by at most an eighth. */
void stop_times_record(uint64_t duration_ns);
