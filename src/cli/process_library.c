#include "cli/process_library.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/file.h"
#include "proc/maps.h"

enum verdict { CANNOT_TELL, SAME_FILE, REPLACED };

struct library {
    const char *path; /* Where the mapped file is now, as the kernel shows it to us. */
    uint64_t inode;
    const char *loaded_as;
};

/* Returns 0 or an error number. The path is the process's word, so no link leads out of the root,
 * and the file is not opened for reading: it might be a FIFO or a device. */
static int stat_beneath(const char *root, const char *path, struct stat *file) {
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return EBADF;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int found = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    int error = found >= 0 && fstat(found, file) == 0 ? 0 : errno;
    file_close(found);
    close(folder);
    return error;
}

/* A root from which the mapped file cannot be reached is not the one that it was loaded from.
 * The device in the maps is of no use: on btrfs and overlayfs, stat gives another. */
static enum verdict judge_beneath(const char *root, struct library library) {
    struct stat mapped = {0}, named = {0};
    if (stat_beneath(root, library.path, &mapped) != 0 || mapped.st_ino != library.inode)
        return CANNOT_TELL;
    if (library.loaded_as == NULL) return SAME_FILE;
    int error = stat_beneath(root, library.loaded_as, &named);
    if (error != 0) return error == ENOENT || error == ENOTDIR ? REPLACED : CANNOT_TELL;
    return named.st_dev == mapped.st_dev && named.st_ino == mapped.st_ino ? SAME_FILE : REPLACED;
}

static enum verdict judge(const char *folder, struct library library) {
    const char *root = format("%s/root", folder);
    char root_path[PATH_MAX] = "";
    if (readlink(root, root_path, sizeof root_path - 1) <= 0) return CANNOT_TELL;
    if (strcmp(root_path, "/") == 0) return judge_beneath(root, library);
    /* After a chroot, the library may have been loaded from inside it or from outside. */
    enum verdict outside = judge_beneath("/", library);
    if (outside == SAME_FILE || !starts_with(library.path, format("%s/", root_path)))
        return outside;
    library.path += strlen(root_path);
    return judge_beneath(root, library);
}

/* A relative path, or one through a descriptor, meant something only as the process started. */
static bool is_lasting_path(const char *path) {
    return path != NULL && *path == '/' && !starts_with(path, "/proc/") &&
           !starts_with(path, "/dev/fd/");
}

static bool is_marked_deleted(const char *path) {
    return without_ending(path, MAPS_DELETED_MARK) != path && !starts_with(path, "/memfd:");
}

bool process_library_is_replaced(const char *folder, const char *maps_line, const char *loaded_as) {
    struct maps_line parsed;
    if (!maps_parse_line(maps_line, &parsed)) return false;
    enum verdict verdict =
        judge(folder, (struct library){parsed.name, parsed.inode,
                                       is_lasting_path(loaded_as) ? loaded_as : NULL});
    return verdict == CANNOT_TELL ? is_marked_deleted(parsed.name) : verdict == REPLACED;
}
