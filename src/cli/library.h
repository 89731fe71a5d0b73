/* Finding the library, and arranging for it to be preloaded. Both fail with a message. */
#pragma once

/* An absolute path: of `named` if that is not NULL, else of the library that goes with this
 * command, in a build tree or an installation. */
const char *library_find(const char *named);

/* Puts the library first in LD_PRELOAD, and keeps the rest. */
void library_preload(const char *path);
