#include "cli/process_unit.h"

#include <limits.h>
#include <string.h>

#include "cli/command.h"
#include "cli/process.h"
#include "os/file.h"

/* What lies between the two, or NULL if the name is not of that form. */
static char *between(const char *prefix, const char *name, const char *suffix) {
    size_t length = strlen(name), around = strlen(prefix) + strlen(suffix);
    if (length <= around || !starts_with(name, prefix) ||
        strcmp(name + length - strlen(suffix), suffix) != 0)
        return NULL;
    return format("%.*s", (int)(length - around), name + strlen(prefix));
}

/* Docker, Podman, containerd and CRI-O end the name with an ID, and show its start to users:
 * ID, docker-ID.scope, libpod-payload-ID, POD.slice:cri-containerd:ID. */
static const char *container_id_in(const char *name) {
    enum { ID_DIGITS = 64, SHOWN_DIGITS = 12 };
    const char *scope = between("", name, ".scope"), *stem = scope != NULL ? scope : name;
    /* conmon watches a container from outside. */
    if (strlen(stem) < ID_DIGITS || strstr(stem, "-conmon-") != NULL) return NULL;
    const char *id = stem + strlen(stem) - ID_DIGITS;
    if (strspn(id, "0123456789abcdef") != ID_DIGITS) return NULL;
    return id == stem || strchr("-:", id[-1]) ? format("%.*s", SHOWN_DIGITS, id) : NULL;
}

/* Of the characters that a machine's name may have, systemd escapes only the dash. */
static const char *unescape_dashes(char *name) {
    static const char escape[] = "\\x2d";
    for (char *found; name != NULL && (found = strstr(name, escape)) != NULL;) {
        *found = '-';
        memmove(found + 1, found + strlen(escape), strlen(found + strlen(escape)) + 1);
    }
    return name;
}

static const char *container_in(const char *parent, const char *name) {
    if (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0) return name;
    const char *found = between("lxc.payload.", name, "");
    if (found == NULL) found = unescape_dashes(between("systemd-nspawn@", name, ".service"));
    /* libvirt gives such a scope to each virtual machine too. */
    if (found == NULL && !starts_with(name, "machine-qemu"))
        found = unescape_dashes(between("machine-", name, ".scope"));
    return found != NULL ? found : container_id_in(name);
}

static bool is_unit(const char *name) {
    static const char *const kinds[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (between("", name, kinds[i]) != NULL) return true;
    return false;
}

/* The innermost of each counts. A container's own scope would only repeat its ID. */
static struct process_unit read_path(char *path) {
    struct process_unit found = {0};
    const char *parent = "";
    for (const char *name; (name = strsep(&path, "/")) != NULL; parent = name) {
        const char *container = *name != '\0' ? container_in(parent, name) : NULL;
        if (container != NULL) found.container = plain_word(container);
        /* systemd puts an underscore before a name that could be taken for a controller's file. */
        if (is_unit(name) && (container == NULL || between("", name, ".scope") == NULL))
            found.unit = plain_word(name + (*name == '_'));
    }
    return found;
}

/* With cgroups of version 1, runtimes may leave a process where it was in the unified hierarchy,
 * and systemd may not use every controller. */
enum hierarchy { NO_HIERARCHY, ANY_CONTROLLER, UNIFIED, SYSTEMDS_OWN };

struct search {
    struct process_unit found;
    enum hierarchy source;
};

/* A line is ID:CONTROLLERS:PATH. */
static bool read_line(const char *line, void *context) {
    struct search *search = context;
    const char *controllers = strchrnul(line, ':');
    const char *path = *controllers != '\0' ? strchr(controllers + 1, ':') : NULL;
    if (path == NULL) return true;
    enum hierarchy source = starts_with(controllers, ":name=systemd:") ? SYSTEMDS_OWN
                            : starts_with(controllers, "::")           ? UNIFIED
                                                                       : ANY_CONTROLLER;
    if (source <= search->source) return true;
    struct process_unit found = read_path(format("%s", path + 1));
    if (found.unit != NULL || found.container != NULL) *search = (struct search){found, source};
    return true;
}

struct process_unit process_read_unit(const char *folder) {
    char buffer[2 * PATH_MAX];
    struct search search = {.source = NO_HIERARCHY};
    file_visit_lines(format("%s/cgroup", folder), buffer, sizeof buffer, read_line, &search);
    return search.found;
}
