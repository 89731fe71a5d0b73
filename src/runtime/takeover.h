/* valgrind's memcheck and its kin leave the symbols alone, and run their own code whenever our
 * malloc is entered. Only the effect shows that. */
#pragma once

#include "base/compiler.h"

/* Whether our malloc has been taken over, in which case this tells the user and `status`.
 * Call it during start-up. It calls no malloc but our own. */
bool takeover_detect(void);
