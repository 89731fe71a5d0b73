#include "cli/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/process_library.h"
#include "cli/process_rights.h"
#include "cli/process_texts.h"
#include "os/file.h"
#include "proc/maps.h"
#include "telemetry/status_block.h"

struct search {
    struct process *process;
    const char *folder;
    int memory;
    bool has_mappings, likely;
};

enum reason { NOT_LOADED, DISABLED, OTHER_MALLOC, STARTING, UNREADABLE, NO_REASON };

const char *const process_reasons[] = {
    [NOT_LOADED] = "not-loaded", [DISABLED] = "disabled",     [OTHER_MALLOC] = "other-malloc",
    [STARTING] = "starting",     [UNREADABLE] = "unreadable", [NO_REASON] = NULL};

static void set_reason(struct process *process, enum reason reason, const char *explanation) {
    process->reason = process_reasons[reason];
    process->explanation = explanation;
}

const char *plain_word(const char *foreign) {
    char *word = format("%s", *foreign != '\0' ? foreign : "?");
    for (char *next = word; *next != '\0'; next++)
        if (*next <= ' ' || *next > '~') *next = '?';
    return word;
}

static void read_status_block(const struct search *search, const struct status_block *found) {
    struct process *process = search->process;
    struct minesweeper_counters *counters = &process->counters;
    size_t size = smaller(found->counters_size, sizeof *counters);
    *counters = (struct minesweeper_counters){0};
    /* That counter came with the barrier. */
    process->has_barrier = size > offsetof(struct minesweeper_counters, skipped_bytes);
    process->version = plain_word(format("%.*s", (int)sizeof found->version, found->version));
    if (found->layout != STATUS_BLOCK_LAYOUT ||
        pread(search->memory, counters, size, (off_t)found->counters) != (ssize_t)size)
        set_reason(process, UNREADABLE, "this command cannot read that release of the library");
    else if (counters->protection != MINESWEEPER_PROTECTION_OFF)
        set_reason(process, NO_REASON, NULL);
    else if (found->reason == STATUS_BLOCK_DISABLED)
        set_reason(process, DISABLED, "its options say enabled=no");
    else if (found->reason == STATUS_BLOCK_OTHER_MALLOC)
        set_reason(process, OTHER_MALLOC, "its malloc comes from elsewhere");
    else
        set_reason(process, STARTING, "the library has not started yet");
}

static void read_details(const struct search *search, const struct status_block *found,
                         const char *maps_line) {
    static const struct status_block nothing;
    struct process *process = search->process;
    if (found->layout != STATUS_BLOCK_LAYOUT) found = &nothing;
    process->options = process_read_options(search->memory, found->options);
    process->messages = process_read_messages(search->memory, found->messages);
    process->library_replaced = process_library_is_replaced(
        search->folder, maps_line, process_read_path(search->memory, found->library_name));
}

/* Of two copies of the library, the one that does not serve malloc stays as it was loaded. */
static bool says_more(const struct process *one, const struct process *other) {
    return other->version == NULL ||
           (!process_is_protected(other) && one->reason != process_reasons[STARTING]);
}

static void consider_block(const struct search *search, const struct status_block *found,
                           const char *maps_line) {
    struct process before = *search->process;
    read_status_block(search, found);
    if (says_more(search->process, &before))
        read_details(search, found, maps_line);
    else
        *search->process = before;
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
        if (status_block_is_at(found, span.start + at)) consider_block(search, found, line);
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
    struct search search = {.process = process, .folder = folder};
    /* file_visit_lines does not say why a file cannot be read, so try it first. */
    int trial = open(maps, O_RDONLY | O_CLOEXEC);
    if (trial < 0) return error_of_open();
    close(trial);
    if (readlink(format("%s/exe", folder), buffer, PATH_MAX) < 0) *buffer = '\0';
    process->executable = format("%s", buffer);
    file_visit_lines(maps, buffer, sizeof buffer, look_at_name, &search);
    if (!search.has_mappings) return ENODATA;
    process->place = process_read_unit(folder);
    if (depth == SEARCH_IF_LIKELY && !search.likely) return 0;
    search.memory = open(format("%s/mem", folder), O_RDONLY | O_CLOEXEC);
    if (search.memory < 0) return error_of_open();
    file_visit_lines(maps, buffer, sizeof buffer, search_mapping, &search);
    close(search.memory);
    if (process_is_protected(process)) process->counters.fallbacks |= process_lost_rights(folder);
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
    set_reason(process, NOT_LOADED, "the library is not loaded");
    /* Any thread will do, but the first may have exited, and its files then belong to root. */
    int error = ENODATA;
    for (const struct dirent *thread; error != 0 && (thread = readdir(threads)) != NULL;)
        if (*thread->d_name != '.')
            error = read_thread(format("/proc/%d/task/%s", id, thread->d_name), depth, process);
    closedir(threads);
    return error;
}
