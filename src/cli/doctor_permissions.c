/* Every program reads the configuration as its own user, and trusts it. */
#include "cli/doctor.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"

static void say(enum finding finding, const char *path, mode_t mode, const char *problem) {
    doctor_say(finding, "configuration",
               format("%s has mode %04o, so %s", path, mode & ALLPERMS, problem));
}

static void check_file(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return;
    mode_t mode = file.st_mode;
    if (!(mode & (S_IRGRP | S_IROTH)))
        say(FINDING_FAILURE, path, mode, "other users' programs ignore it; use chmod a+r");
    else if (!(mode & S_IROTH))
        say(FINDING_NOTE, path, mode, "programs outside its group ignore it; use chmod a+r");
    else if (!(mode & S_IRGRP))
        say(FINDING_NOTE, path, mode, "programs in its group ignore it; use chmod a+r");
    if (mode & S_IWOTH)
        say(FINDING_FAILURE, path, mode, "anyone can turn the protection off; use chmod o-w");
}

static void check_folder(const char *path) {
    struct stat folder;
    if (stat(path, &folder) != 0 || !S_ISDIR(folder.st_mode)) return;
    mode_t mode = folder.st_mode;
    if (!(mode & (S_IXGRP | S_IXOTH)))
        say(FINDING_FAILURE, path, mode,
            "other users' programs cannot reach the configuration; use chmod a+x");
    else if (!(mode & S_IXOTH))
        say(FINDING_NOTE, path, mode,
            "programs outside its group cannot reach the configuration; use chmod a+x");
    if ((mode & S_IWOTH) && !(mode & S_ISVTX))
        say(FINDING_FAILURE, path, mode, "anyone can replace the configuration; use chmod o-w");
}

/* Leaves out the folders that also lead to `other_path`. */
static void check_folders_above(const char *path, const char *other_path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        int length = (int)(slash - path);
        if (strncmp(path, other_path, length + 1) != 0) check_folder(format("%.*s", length, path));
    }
}

void doctor_check_permissions(const char *path) {
    check_file(path);
    /* Any other file may be a draft, in a private folder. */
    if (strcmp(path, CONFIG_DEFAULT_PATH) != 0) return;
    /* In a private installation, other users' programs cannot reach the library either. */
    check_folders_above(path, LIBDIR);
    char *target = realpath(path, NULL);
    if (target != NULL) check_folders_above(target, path);
    free(target);
}
