/* Whether a process that was started now would get another library than the one that it runs. */
#pragma once

#include "base/compiler.h"

/* `folder` is a thread's in /proc, and `maps_line` the line of a mapping of the library.
 * `loaded_as` is the path that the loader used, or NULL. False if it cannot be told. */
bool process_library_is_replaced(const char *folder, const char *maps_line, const char *loaded_as);
