#include "telemetry/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "os/syscall.h"

static struct {
    bool is_known;
    uint64_t device, inode;
} stream;

void journal_note_stream(const char *identity) {
    stream.is_known = identity != NULL && parse_number(&identity, 10, &stream.device) &&
                      *identity++ == ':' && parse_number(&identity, 10, &stream.inode) &&
                      *identity == '\0';
}

/* fdinfo has no device, and a file on a disk may have the same inode number as the stream. But
 * the stream is a socket, which cannot be opened again. */
static bool proc_shows_stream(const char *information, const char *link) {
    uint64_t inode;
    if (!file_read_field(information, "ino:", &inode) || inode != stream.inode) return false;
    int reopened = file_open(link);
    file_close(reopened);
    return reopened == -ENXIO;
}

bool journal_is_at(int descriptor) {
    if (!stream.is_known) return false;
    struct stat file = {0};
    if (os_call(SYS_fstat, descriptor, (long)&file) == 0)
        return file.st_dev == stream.device && file.st_ino == stream.inode;
    return descriptor == STDOUT_FILENO
               ? proc_shows_stream("/proc/thread-self/fdinfo/1", "/proc/thread-self/fd/1")
               : proc_shows_stream("/proc/thread-self/fdinfo/2", "/proc/thread-self/fd/2");
}
