#include "config/config_match.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "config/glob.h"
#include "os/syscall.h"

static bool matches_path(struct slice pattern, const char *path) {
    const char *last_slash = strrchr(path, '/');
    if (memchr(pattern.start, '/', pattern.length) == NULL && last_slash != NULL)
        path = last_slash + 1;
    bool spelled_out =
        strlen(path) == pattern.length && !memcmp(path, pattern.start, pattern.length);
    return *path != '\0' && (spelled_out || glob_matches(pattern, path));
}

static bool identify(const char *path, struct stat *identity) {
    return os_call(SYS_newfstatat, AT_FDCWD, (long)path, (long)identity) == 0;
}

static bool is_file(const char *path, const struct stat *wanted) {
    struct stat found = {0};
    return identify(path, &found) && found.st_dev == wanted->st_dev &&
           found.st_ino == wanted->st_ino;
}

/* People write /bin/sh for what the kernel calls /usr/bin/dash. */
static bool leads_to_program(struct slice pattern, struct program_paths program) {
    char path[TEXT_CAPACITY];
    struct stat named = {0};
    if (*pattern.start != '/' || pattern.length >= sizeof path || !glob_is_literal(pattern))
        return false;
    *(char *)mempcpy(path, pattern.start, pattern.length) = '\0';
    return identify(path, &named) &&
           (is_file(program.resolved, &named) || is_file(program.invoked, &named));
}

bool config_matches(struct slice pattern, struct program_paths program) {
    bool everything = pattern.length == 1 && *pattern.start == '*';
    return everything || matches_path(pattern, program.invoked) ||
           matches_path(pattern, program.resolved) || leads_to_program(pattern, program);
}
