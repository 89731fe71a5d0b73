/* Names from symbols and debug information. A string is NULL, and a line zero, if it is unknown. */
#pragma once

#include "cli/target/modules.h"

/* Depth zero is the innermost function at the address. */
struct source_frame source_frame_at(uintptr_t address, size_t depth);
/* For the address of a variable's first byte. */
struct source_line source_declaration_at(uintptr_t address);

/* Decodes a C++ name, and drops a symbol's version. */
const char *readable_name(const char *symbol);

struct text;
/* Adds FILE:LINE. */
void source_line_add(struct text *line, struct source_line place);
