/* The flags that `pins` and `explain` share. */
#pragma once

#include "cli/command.h"

enum { FLAG_DEBUG_DIR = 'd', FLAG_ROOT = 'r' };

/* clang-format off */
#define REPORT_FLAGS \
    {"debug-dir", required_argument, NULL, FLAG_DEBUG_DIR}, \
    {"root", required_argument, NULL, FLAG_ROOT}, \
    {"help", no_argument, NULL, 'h'}
/* clang-format on */

#define REPORT_FLAGS_HELP                                                                          \
    "      --debug-dir=DIR  also look in DIR for debug files and unstripped copies\n"              \
    "      --root=DIR       the program's files are under DIR, as for a container's core\n"        \
    "  -h, --help           show this help\n"

/* Takes `optarg`, or fails with a message. */
void report_flag_take(int flag);

/* Opens a core and finds the library in it, or fails with a message. */
void open_protected_core(const char *path);
