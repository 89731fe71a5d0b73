/* Call stacks, each kept once and for ever, so that a block needs only a number for one. */
#pragma once

#include "inspect/records.h"

/* Inside the gate. NO_TRACE if there is no room. Only adding a stack takes a lock. */
trace_id traces_intern(const struct trace *trace);
