/* Call stacks, each kept once and for ever, so that a block needs only a number for one. */
#pragma once

#include "elf/unwind.h"

typedef uint32_t trace_id;
enum { NO_TRACE = 0 };

/* Inside the gate. NO_TRACE if there is no room. */
trace_id traces_intern(const struct trace *trace);
const struct trace *traces_get(trace_id id);
