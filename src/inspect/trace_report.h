/* The lines of a report that show call stacks. */
#pragma once

#include "base/text.h"
#include "inspect/records.h"

/* Adds PATH+0xOFFSET, the two things that addr2line needs. */
void trace_add_location(struct text *line, const char *file, uintptr_t offset);

/* The frames end at the first zero after the first frame. */
void trace_report_frames(const char *heading, const uintptr_t *frames, size_t most);
/* Each says nothing for a trace that is not known. */
void trace_report(const char *heading, trace_id id);
void trace_report_origin(struct origin origin);
