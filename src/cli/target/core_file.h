/* Opens a core as people keep it: plain, compressed, or coming down a pipe. */
#pragma once

/* Returns a descriptor of a regular file that starts like ELF, or fails with a message.
 * "-" is the standard input. */
int core_file_open(const char *path, const char *title);
