#include "telemetry/status_block.h"

#include "telemetry/counters.h"

__attribute__((used)) struct beacon beacon = {.magic = BEACON_MAGIC,
                                              .self = &beacon,
                                              .layout = BEACON_LAYOUT,
                                              .counters = &counters,
                                              .counters_size = sizeof counters,
                                              .version = PACKAGE_VERSION};
