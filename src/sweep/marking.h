/* The rounds of marking that each mode needs. */
#pragma once

#include "base/compiler.h"

/* Returns whether every root was covered, to the guarantee of the mode. */
bool marking_run(bool program_waits, bool demanded);
