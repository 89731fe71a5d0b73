/* Sections that match no program. One that names something other than a program is a failure; one
 * whose program may be elsewhere, or yet to be installed, is a note. */
#include "cli/doctor.h"

#include <errno.h>
#include <glob.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "config/glob.h"

/* Daemons live here, and an ordinary user's PATH leaves them out. */
#define SBIN_FOLDERS "/usr/local/sbin:/usr/sbin:/sbin"
#define WORD_SEPARATORS " \t,;|"

/* For any user: the program need not be one that we may run. */
static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

static const char *find_by_path(const char *pattern) {
    if (is_program(pattern)) return pattern;
    /* Wildcards in folders could make us walk the whole disk. */
    size_t folder_length = strrchr(pattern, '/') - pattern;
    if (!glob_is_literal((struct slice){pattern, folder_length})) return NULL;
    const char *found = NULL;
    glob_t matches = {0};
    if (glob(pattern, GLOB_NOESCAPE | GLOB_NOSORT, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && found == NULL; i++)
            if (is_program(matches.gl_pathv[i])) found = format("%s", matches.gl_pathv[i]);
    globfree(&matches);
    return found;
}

/* Some program that matches, or NULL if a quick search finds none. */
static const char *find_program(const char *pattern) {
    if (strchr(pattern, '/') != NULL) return find_by_path(pattern);
    const char *search_path = getenv("PATH"), *found = NULL;
    char *folders = format("%s:" SBIN_FOLDERS, search_path != NULL ? search_path : _PATH_DEFPATH);
    for (const char *folder; found == NULL && (folder = strsep(&folders, ":")) != NULL;)
        if (*folder != '\0') found = find_by_path(format("%s/%s", folder, pattern));
    return found;
}

static bool has_shape(const char *text, const char *shape) {
    return glob_matches(slice_of(shape), text);
}

static bool is_unit_name(const char *pattern) {
    static const char *const shapes[] = {"*.service", "*.socket", "*.timer",
                                         "*.target",  "*.scope",  "*.slice"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (has_shape(pattern, shapes[i])) return true;
    return false;
}

/* For a pattern that matches no program here: why it never will, or NULL. */
static const char *misconception_in(const char *pattern) {
    struct stat file;
    bool exists = *pattern == '/' && stat(pattern, &file) == 0;
    if (has_shape(pattern, "*/") || (exists && S_ISDIR(file.st_mode)))
        return format("names a folder; for the programs in it, write [%s%s*]", pattern,
                      has_shape(pattern, "*/") ? "" : "/");
    if (is_unit_name(pattern))
        return "names a systemd unit, but sections match programs; write the path in the unit's "
               "ExecStart=, or give the unit Environment=MINESWEEPER_OPTIONS=...";
    if (exists)
        return "names a file that is not executable; name the program that loads or interprets it";

    size_t word_length = strcspn(pattern, WORD_SEPARATORS);
    const char *word = format("%.*s", (int)word_length, pattern), *rest = pattern + word_length;
    const char *after_blanks = rest + strspn(rest, " \t");
    bool starts_with_program =
        *rest != '\0' && glob_is_literal(slice_of(word)) && find_program(word) != NULL;
    if (has_shape(pattern, "*{*,*}*") || (starts_with_program && has_shape(after_blanks, "[,;|]*")))
        return "is a list; give each program a section of its own";
    if (starts_with_program || has_shape(after_blanks, "-[a-zA-Z-]*"))
        return format("has several words, but arguments are never matched; write [%s]", word);
    if (has_shape(pattern, "^*") || has_shape(pattern, "*$"))
        return "is a regular expression; write a shell pattern, with * and ?";
    return NULL;
}

static const char *absence_of(const char *pattern) {
    if (strchr(pattern, '/') == NULL)
        return format("no program in PATH or the sbin folders is named %s", pattern);
    if (glob_is_literal(slice_of(pattern))) return format("there is no program %s", pattern);
    char *folder = format("%.*s", (int)strcspn(pattern, "*?["), pattern);
    char *last_slash = strrchr(folder, '/');
    if (last_slash == NULL) return NULL;
    last_slash[1] = '\0';
    struct stat unused;
    bool is_missing = stat(folder, &unused) != 0 && errno != EACCES;
    return is_missing ? format("there is no folder %s", folder) : NULL;
}

static bool is_started_through_env(const char *path) {
    char *real_path = realpath(path, NULL);
    const char *executable = program_inspect(path).paths.resolved;
    bool is_script = real_path != NULL && strcmp(real_path, executable) != 0;
    free(real_path);
    return is_script && has_shape(executable, "*/env");
}

static void say(enum finding finding, const struct section *section, const char *problem) {
    doctor_say(finding, "configuration",
               format("%s: [%s] %s", section->place, section->pattern, problem));
}

void doctor_check_pattern(const struct section *section) {
    const char *pattern = section->pattern, *path = find_program(pattern), *problem;
    if (strcasecmp(pattern, "minesweeper") == 0)
        say(FINDING_NOTE, section, "is for a program of that name; for every program, write [*]");
    else if (path != NULL && glob_is_literal(slice_of(pattern)) && is_started_through_env(path))
        say(*pattern == '/' ? FINDING_FAILURE : FINDING_NOTE, section,
            "names a script whose #! line runs env, so it does not reach the interpreter; put the "
            "interpreter's path in that line");
    else if (path == NULL && (problem = misconception_in(pattern)) != NULL)
        say(FINDING_FAILURE, section, problem);
    else if (path == NULL && (problem = absence_of(pattern)) != NULL)
        doctor_say(FINDING_NOTE, "configuration", format("%s: %s", section->place, problem));
}
