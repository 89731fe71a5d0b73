#include "cli/process_rights.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "minesweeper.h"
#include "os/file.h"

struct credentials {
    uint64_t file_user, capabilities;
};

/* Of the four user IDs, the last is the one for files. */
static bool read_credentials(const char *line, void *context) {
    struct credentials *found = context;
    const char *value = line + strcspn(line, "\t");
    while (starts_with(line, "Uid:") && parse_number(&value, 10, &found->file_user)) continue;
    if (starts_with(line, "CapEff:")) parse_number(&value, 16, &found->capabilities);
    return true;
}

uint64_t process_lost_rights(const char *folder) {
    struct stat file;
    if (lstat(format("%s/root/proc/thread-self", folder), &file) != 0 &&
        (errno == ENOENT || errno == ENOTDIR))
        return MINESWEEPER_FALLBACK_NO_PROC_MAPS | MINESWEEPER_FALLBACK_NO_PAGEMAP;
    /* Only its owner may read pagemap, and that is root while the process is not dumpable. */
    const uint64_t reads_anything = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH;
    struct credentials process = {0};
    char buffer[KIB];
    bool is_denied = stat(format("%s/pagemap", folder), &file) == 0 &&
                     file_visit_lines(format("%s/status", folder), buffer, sizeof buffer,
                                      read_credentials, &process) &&
                     process.file_user != file.st_uid && !(process.capabilities & reads_anything);
    return is_denied ? MINESWEEPER_FALLBACK_NO_PAGEMAP : 0;
}
