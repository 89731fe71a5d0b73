/* Reads the texts that a status block points to. `memory` is the process's /proc/PID/mem.
 * A pointer that is NULL, as in an earlier release, or that leads nowhere, gives NULL. */
#pragma once

#include "cli/process.h"
#include "telemetry/recent_messages.h"

const char *process_read_path(int memory, const char *remote);
/* Ends with a NULL name. No name occurs twice. */
const struct process_option *process_read_options(int memory, const char *remote);
/* Whole lines, the oldest first. Ends with NULL. */
const char *const *process_read_messages(int memory, const struct recent_messages *remote);
