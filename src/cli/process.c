#include "cli/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/file.h"
#include "proc/maps.h"
#include "telemetry/status_block.h"

/* The library has a page or two of initialised data. Longer mappings are left untouched. */
enum { MOST_DATA_PAGES = 16 };

struct search {
    struct process *process;
    int memory;
    bool has_mappings, likely;
};

static void set_reason(struct process *process, const char *reason, const char *explanation) {
    process->reason = reason;
    process->explanation = explanation;
}

static void read_status_block(const struct search *search, const struct status_block *found) {
    struct process *process = search->process;
    struct minesweeper_counters *counters = &process->counters;
    size_t size = smaller(found->counters_size, sizeof *counters);
    *counters = (struct minesweeper_counters){0};
    /* That counter came with the barrier. */
    process->has_barrier = size > offsetof(struct minesweeper_counters, skipped_bytes);
    process->version = format("%.*s", (int)sizeof found->version, found->version);
    if (found->layout != STATUS_BLOCK_LAYOUT ||
        pread(search->memory, counters, size, (off_t)found->counters) != (ssize_t)size)
        set_reason(process, "unreadable", "this command cannot read that release of the library");
    else if (counters->protection != MINESWEEPER_PROTECTION_OFF)
        set_reason(process, NULL, NULL);
    else if (found->reason == STATUS_BLOCK_DISABLED)
        set_reason(process, "disabled", "its options say enabled=no");
    else if (found->reason == STATUS_BLOCK_OTHER_MALLOC)
        set_reason(process, "other-malloc", "its malloc comes from elsewhere");
    else
        set_reason(process, "starting", "the library has not started yet");
}

/* Goes on until it finds protection: a process can have loaded two copies of the library. */
static bool search_mapping(const char *line, void *context) {
    static struct status_block
        data[MOST_DATA_PAGES * LARGEST_PAGE_BYTES / sizeof(struct status_block)];
    struct search *search = context;
    struct maps_line parsed;
    if (!maps_parse_line(line, &parsed)) return true;
    struct span span = parsed.mapping.span;
    if (parsed.mapping.kind != MAPPING_PRIVATE_FILE || !parsed.mapping.writable ||
        span.end - span.start > smaller(MOST_DATA_PAGES * PAGE_BYTES, sizeof data))
        return true;
    ssize_t length = pread(search->memory, data, span.end - span.start, (off_t)span.start);
    for (ssize_t at = 0; at + (ssize_t)sizeof *data <= length; at += STATUS_BLOCK_ALIGNMENT) {
        const struct status_block *found = (const struct status_block *)((const char *)data + at);
        if (status_block_is_at(found, span.start + at)) read_status_block(search, found);
    }
    return !process_is_protected(search->process);
}

static bool look_at_name(const char *line, void *context) {
    struct search *search = context;
    search->has_mappings = true;
    search->likely = strstr(line, "minesweeper") != NULL || strstr(line, "jemalloc") != NULL;
    return !search->likely;
}

static int error_of_open(void) {
    return errno == ESRCH || errno == ENOENT ? ENODATA : errno;
}

static int read_thread(const char *folder, enum search_depth depth, struct process *process) {
    char buffer[2 * PATH_MAX] = "";
    const char *maps = format("%s/maps", folder);
    struct search search = {.process = process};
    /* file_visit_lines does not say why a file cannot be read, so try it first. */
    int trial = open(maps, O_RDONLY | O_CLOEXEC);
    if (trial < 0) return error_of_open();
    close(trial);
    if (readlink(format("%s/exe", folder), buffer, PATH_MAX) < 0) *buffer = '\0';
    process->executable = format("%s", buffer);
    file_visit_lines(maps, buffer, sizeof buffer, look_at_name, &search);
    if (!search.has_mappings) return ENODATA;
    if (depth == SEARCH_IF_LIKELY && !search.likely) return 0;
    search.memory = open(format("%s/mem", folder), O_RDONLY | O_CLOEXEC);
    if (search.memory < 0) return error_of_open();
    file_visit_lines(maps, buffer, sizeof buffer, search_mapping, &search);
    close(search.memory);
    return 0;
}

static const char *name_of(int id) {
    char name[64] = "";
    file_read_start(format("/proc/%d/comm", id), name, sizeof name);
    return format("%.*s", (int)larger(strlen(name), 1) - 1, name);
}

int process_read(int id, enum search_depth depth, struct process *process) {
    DIR *threads = opendir(format("/proc/%d/task", id));
    if (threads == NULL) return errno == ENOENT ? ESRCH : errno;
    *process = (struct process){.id = id, .name = name_of(id)};
    set_reason(process, "not-loaded", "the library is not loaded");
    /* Any thread will do, but the first may have exited, and its files then belong to root. */
    int error = ENODATA;
    for (const struct dirent *thread; error != 0 && (thread = readdir(threads)) != NULL;)
        if (*thread->d_name != '.')
            error = read_thread(format("/proc/%d/task/%s", id, thread->d_name), depth, process);
    closedir(threads);
    return error;
}
