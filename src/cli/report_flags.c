#include "cli/report_flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/target/modules.h"
#include "cli/target/target.h"

void report_flag_take(int flag) {
    /* The slash makes anything but a folder an error. */
    const char *folder = *optarg != '\0' ? realpath(format("%s/", optarg), NULL) : NULL;
    if (folder == NULL)
        fail(failure_status, "cannot use the folder \"%s\": %s", optarg,
             strerror(*optarg != '\0' ? errno : ENOENT));
    /* realpath would turn /proc/PID/root into our own root. */
    if (*optarg == '/') folder = optarg;
    if (strchr(folder, ':') != NULL)
        fail(failure_status, "libdw would split the path %s at its colon; use a link to it",
             folder);
    *(flag == FLAG_ROOT ? &module_search.root : &module_search.debug_folder) = folder;
}

void open_protected_core(const char *path) {
    target_open_core(path);
    if (!target_find_library())
        fail(failure_status,
             "%s is from a process that MineSweeper was not protecting, or its coredump_filter "
             "left out private memory",
             target.title);
}
