/* The lines that origins=1 adds to a report. Not for a sweep: they take the loader's lock. */
#pragma once

#include "base/text.h"
#include "diagnose/origins.h"
#include "elf/symbols.h"

/* Adds PATH+0xOFFSET, the two things that addr2line needs. */
void trace_add_location(struct text *line, const struct loaded_module *module, uintptr_t address);

/* Each logs nothing for a trace that is not known. */
void trace_report(const char *heading, trace_id id);
void trace_report_origin(struct origin origin);
void trace_report_caller(const char *heading);
