#include "cli/target/core_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"

/* Not in /tmp, which is often memory. It has no name, since a core holds secrets. */
static int open_scratch_file(void) {
    const char *folder = getenv("TMPDIR");
    if (folder == NULL || *folder == '\0') folder = "/var/tmp";
    char *path = format("%s/minesweeper-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) fail(failure_status, "cannot make a file in %s: %s", folder, strerror(errno));
    unlink(path);
    return file;
}

/* Returns a scratch file with what the command made of the input, or a negative number. */
static int filter(int input, char *const *command) {
    int output = open_scratch_file(), status = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child;
    signal(SIGCHLD, SIG_DFL);
    if (posix_spawnp(&child, *command, &actions, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    if (status == 0 && lseek(output, 0, SEEK_SET) == 0) return output;
    close(output);
    return -1;
}

static bool is_elf(int file) {
    char magic[SELFMAG];
    return pread(file, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

int core_file_open(const char *path, const char *title) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (file < 0 || fstat(file, &about) != 0)
        fail(failure_status, "cannot read %s: %s", title, strerror(errno));
    if (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode))
        file = filter(file, (char *const[]){"cat", NULL});
    else if (!S_ISREG(about.st_mode))
        fail(failure_status, "%s is not a core: it is neither a file nor a pipe", title);
    if (file < 0) fail(failure_status, "cannot copy %s to a temporary file; see TMPDIR", title);
    if (lseek(file, 0, SEEK_END) == 0)
        fail(failure_status, "%s is empty; the limit on cores may have been too low", title);
    lseek(file, 0, SEEK_SET);
    /* zstd also unpacks the xz, lz4 and gzip of other systems. */
    if (!is_elf(file)) file = filter(file, (char *const[]){"zstd", "-dcq", "--sparse", NULL});
    if (file < 0 || !is_elf(file))
        fail(failure_status,
             "%s is not a core; if it is a compressed one, it is damaged or zstd is not installed",
             title);
    return file;
}
