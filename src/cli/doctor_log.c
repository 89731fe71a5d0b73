/* Whether messages would reach the log. This only looks: it creates no file and sends nothing. */
#include "cli/doctor.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "cli/command.h"
#include "telemetry/message.h"

static char *folder_of(const char *path) {
    return dirname(format("%s", path));
}

static const char *expand(const char *log) {
    struct text path;
    message_expand_log(log, &path);
    return format("%s", path.bytes);
}

/* Opening a link to a missing file creates that file. The caller has ruled out a loop. */
static const char *follow_dangling_links(const char *path) {
    char target[PATH_MAX];
    for (ssize_t length; (length = readlink(path, target, sizeof target - 1)) > 0;) {
        target[length] = '\0';
        path = *target == '/' ? format("%s", target) : format("%s/%s", folder_of(path), target);
    }
    return path;
}

static const char *refusal_to_write(const char *path, const struct stat *status) {
    if (eaccess(path, W_OK) != 0)
        return errno == EACCES ? format("this user may not write to %s", path) : strerror(errno);
    /* The test above passes for root, as whom few services run. */
    if (!(status->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH))) return format("%s is read-only", path);
    return NULL;
}

/* NULL if there is none. Then `written` describes the log, or the folder that it will be put in. */
static const char *obstacle_to(const char *log, struct stat *written) {
    const char *path = expand(log);
    if (stat(path, written) == 0) {
        if (S_ISDIR(written->st_mode)) return "it is a folder; name a file in it";
        if (S_ISSOCK(written->st_mode)) return "it is a socket; for /dev/log, write log = syslog";
        return refusal_to_write(path, written);
    }
    if (errno != ENOENT) return strerror(errno);
    path = follow_dangling_links(path);
    if (path[strlen(path) - 1] == '/') return "it ends in a slash; name a file";
    const char *folder = folder_of(path);
    if (stat(folder, written) == 0) return refusal_to_write(folder, written);
    if (strcmp(expand(folder_of(log)), folder) == 0 && strstr(folder_of(log), "%p") != NULL)
        return "no folder is made for a process; put %p in the file's name";
    return format("there is no folder %s", folder);
}

static bool is_only_for_root(const struct stat *written) {
    bool group_can_write = (written->st_mode & S_IWGRP) && written->st_gid != 0;
    return written->st_uid == 0 && !group_can_write && !(written->st_mode & S_IWOTH);
}

static void check_syslog(const char *topic, const char *place) {
    struct stat socket;
    if (stat(_PATH_LOG, &socket) == 0 && S_ISSOCK(socket.st_mode)) return;
    doctor_say(FINDING_NOTE, topic,
               format("%s: there is no socket " _PATH_LOG ", so messages go to stderr until a "
                      "syslog daemon makes one",
                      place));
}

static void check_log(const char *topic, const char *place, const char *log, bool for_all_users) {
    if (strcmp(log, "stderr") == 0) return;
    if (strcmp(log, "syslog") == 0) {
        check_syslog(topic, place);
        return;
    }
    struct stat written;
    const char *obstacle = obstacle_to(log, &written);
    if (obstacle != NULL)
        doctor_say(FINDING_FAILURE, topic,
                   format("%s: the log %s cannot be written: %s", place, log, obstacle));
    else if (for_all_users && is_only_for_root(&written))
        doctor_say(FINDING_NOTE, topic,
                   format("%s: only root can write the log %s, so other users' programs report "
                          "to stderr",
                          place, log));
}

void doctor_check_log_in_file(const struct setting *setting) {
    check_log("configuration", setting->place, setting->log, true);
}

void doctor_check_log_in_environment(const char *log) {
    check_log("environment", "MINESWEEPER_OPTIONS", log, false);
}
