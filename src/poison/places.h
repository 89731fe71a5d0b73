/* Which words may be replaced: those in the program's private, writable memory, outside its stacks.
 *
 * A stack holds saved registers, and values that the compiler has derived from pointers. Those may
 * lie outside their block, and so in a freed neighbour. */
#pragma once

#include "base/compiler.h"

/* How far a thread's static TLS reaches from its descriptor. Beyond that is its stack. */
void places_note_tls_reach(size_t reach);

/* While no thread of the program can run. `reserved` is the start of the mirror, as far as we have
 * mapped it. Returns false if it could not find out. */
bool places_survey(struct span reserved);

/* Both until a thread runs again. */
bool places_mirror_is_empty_to(uintptr_t end);
bool places_allow_replacing(uintptr_t location);
