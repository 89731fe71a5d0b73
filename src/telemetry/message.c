#include "telemetry/message.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "os/file.h"
#include "os/syscall.h"
#include "telemetry/journal.h"
#include "telemetry/recent_messages.h"

static const char prefix[] = "minesweeper: ";

static struct {
    int descriptor;
    struct stat identity;
} kept_stderr = {.descriptor = -1};

void message_keep_stderr(void) {
    /* Above the descriptors that programs and shell scripts count on. */
    enum { LOWEST_DESCRIPTOR = 200 };
    if (strcmp(options.log, "stderr") != 0) return;
    if (os_call(SYS_fstat, STDERR_FILENO, (long)&kept_stderr.identity) == 0)
        kept_stderr.descriptor =
            (int)os_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
}

/* The program may have closed our copy, and its number may now be one of the program's files. */
static bool kept_stderr_is_ours(void) {
    struct stat now = {0};
    return kept_stderr.descriptor >= 0 &&
           os_call(SYS_fstat, kept_stderr.descriptor, (long)&now) == 0 &&
           now.st_dev == kept_stderr.identity.st_dev && now.st_ino == kept_stderr.identity.st_ino;
}

static uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

static enum { WAITS_FOR_EVER, WAITS_BRIEFLY, WAITS_NO_MORE } patience;

void message_limit_waiting(bool limits) {
    patience = limits ? WAITS_BRIEFLY : WAITS_FOR_EVER;
}

static bool is_stalled(int descriptor) {
    if (patience == WAITS_FOR_EVER) return false;
    struct pollfd output = {descriptor, POLLOUT, 0};
    struct timespec limit = {.tv_sec = patience == WAITS_BRIEFLY};
    if (os_call(SYS_ppoll, (long)&output, 1, (long)&limit) != 0) return false;
    patience = WAITS_NO_MORE;
    return true;
}

/* Neither a reader that has gone away nor a limit on file size may kill the program. */
static long write_line(int descriptor, const struct text *line) {
    if (is_stalled(descriptor)) return -EAGAIN;
    uint64_t held = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ), mask = 0;
    long result;
    bool blocked =
        os_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&held, (long)&mask, sizeof mask) == 0;
    do result = os_call(SYS_write, descriptor, (long)line->bytes, (long)line->length);
    while (result == -EINTR);
    if (!blocked) return result;
    uint64_t raised = result == -EPIPE ? signal_bit(SIGPIPE) : 0;
    if (result == -EFBIG) raised = signal_bit(SIGXFSZ);
    /* If a sandbox will not let us take the signal back, it has to stay blocked. */
    if ((raised & ~mask) && os_call(SYS_rt_sigtimedwait, (long)&raised, 0,
                                    (long)&(struct timespec){0}, sizeof mask) == -EPERM)
        mask |= raised;
    os_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask);
    return result;
}

static void send_to_stderr(const struct text *line) {
    if (write_line(STDERR_FILENO, line) == -EBADF && kept_stderr_is_ours())
        write_line(kept_stderr.descriptor, line);
}

void message_expand_log(const char *pattern, struct text *path) {
    text_clear(path);
    for (; *pattern != '\0'; pattern++) {
        if (starts_with(pattern, "%p"))
            text_add_decimal(path, os_process_id());
        else
            text_add(path, (char[]){*pattern, '\0'});
        pattern += starts_with(pattern, "%p") || starts_with(pattern, "%%");
    }
}

static bool send_to_file(const char *pattern, const struct text *line) {
    struct text path;
    message_expand_log(pattern, &path);
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    if (getauxval(AT_SECURE)) flags |= O_NOFOLLOW;
    /* Reports hold addresses, so the file is private. */
    int descriptor = (int)os_call(SYS_openat, AT_FDCWD, (long)path.bytes, flags, S_IRUSR | S_IWUSR);
    bool sent = descriptor >= 0 && write_line(descriptor, line) > 0;
    file_close(descriptor);
    return sent;
}

/* Not syslog(3), which allocates and shares its state with the program. */
static bool send_to_syslog(const struct text *line) {
    static const struct sockaddr_un daemon = {AF_UNIX, "/dev/log"};
    struct text record;
    text_clear(&record);
    text_add(&record, "<12>minesweeper["); /* Facility user, level warning. */
    text_add_decimal(&record, os_process_id());
    text_add(&record, "]: ");
    text_add(&record, line->bytes + strlen(prefix));
    int descriptor = (int)os_call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC);
    bool sent = descriptor >= 0 &&
                os_call(SYS_sendto, descriptor, (long)record.bytes, (long)record.length - 1,
                        MSG_DONTWAIT | MSG_NOSIGNAL, (long)&daemon, sizeof daemon) > 0;
    file_close(descriptor);
    return sent;
}

/* A filter may put syslog out of reach in a service whose stderr goes nowhere. */
static bool send_to_journal_by_stdout(const struct text *line) {
    return journal_is_at(STDOUT_FILENO) && !journal_is_at(STDERR_FILENO) &&
           write_line(STDOUT_FILENO, line) > 0;
}

static bool is_file(const char *log) {
    return *log != '\0' && strcmp(log, "stderr") != 0 && strcmp(log, "syslog") != 0;
}

void message_anchor_log(char log[LOG_PATH_CAPACITY]) {
    char folder[LOG_PATH_CAPACITY] = "";
    if (!is_file(log) || *log == '/') return;
    if (os_call(SYS_getcwd, (long)folder, sizeof folder) <= 0 || *folder != '/') return;
    struct text path;
    text_clear(&path);
    for (const char *next = folder; *next != '\0'; next++)
        text_add(&path, *next == '%' ? "%%" : (char[]){*next, '\0'});
    text_add(&path, "/");
    text_add(&path, log);
    if (path.length < LOG_PATH_CAPACITY) strcpy(log, path.bytes);
}

void message_begin(struct text *line, const char *opening) {
    text_clear(line);
    text_add(line, prefix);
    text_add(line, opening);
}

void message_send(struct text *line) {
    line->length = smaller(line->length, TEXT_CAPACITY - 2);
    text_add(line, "\n");
    recent_messages_add(
        (struct slice){line->bytes + strlen(prefix), line->length - strlen(prefix)});
    const char *log = options.log;
    bool sent = is_file(log) ? send_to_file(log, line)
                             : strcmp(log, "syslog") == 0 &&
                                   (send_to_syslog(line) || send_to_journal_by_stdout(line));
    if (!sent) send_to_stderr(line);
}

void message_say(const char *sentence) {
    struct text line;
    message_begin(&line, sentence);
    message_send(&line);
}

_Noreturn void message_fatal(const char *sentence) {
    message_say(sentence);
    abort();
}
