#include "telemetry/status_block.h"

#include "telemetry/counters.h"
#include "telemetry/recent_messages.h"

__attribute__((used)) struct status_block status_block = {.magic = STATUS_BLOCK_MAGIC,
                                                          .self = &status_block,
                                                          .layout = STATUS_BLOCK_LAYOUT,
                                                          .counters = &counters,
                                                          .counters_size = sizeof counters,
                                                          .version = PACKAGE_VERSION,
                                                          .messages = &recent_messages};
