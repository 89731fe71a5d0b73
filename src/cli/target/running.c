/* A running process, read through /proc. It is never stopped, and only pages that it has are read,
 * so that looking adds nothing to its memory. */
#include "cli/target/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "inspect/description.h"
#include "os/file.h"
#include "proc/tasks.h"

static int memory = -1;
static struct residency residency;

static bool read_memory(uintptr_t address, void *buffer, size_t length) {
    return pread(memory, buffer, length, (off_t)address) == (ssize_t)length;
}

struct listing {
    span_visitor *visit;
    void *context;
    bool complete;
};

/* mincore answers only for the caller, so of shared memory we see what is in the page tables. */
static void list_pages(const struct mapping *mapping, void *context) {
    struct listing *listing = context;
    if (!mapping_may_be_written(mapping) || mapping->kind == MAPPING_DEVICE) return;
    listing->complete &=
        mapping_is_shared(mapping)
            ? residency_visit_mapped(&residency, mapping->span, listing->visit, listing->context)
            : residency_visit(&residency, mapping, listing->visit, listing->context);
}

static bool list_memory(span_visitor *visit, void *context) {
    int pagemap = open(format("%s/pagemap", target.proc_folder), O_RDONLY | O_CLOEXEC);
    if (pagemap < 0) return false;
    residency = (struct residency){.pagemap = pagemap};
    struct listing listing = {visit, context, .complete = true};
    pagemap_scan(pagemap, description.library, (struct pagemap_query){.any_of = SCAN_PAGE_PRESENT},
                 span_note_found, &residency.has_scan_ioctl);
    const char *list = residency.has_scan_ioctl ? "maps" : "smaps";
    bool listed = maps_list_file(format("%s/%s", target.proc_folder, list), list_pages, &listing);
    close(pagemap);
    return listed && listing.complete;
}

bool subject_page_is_empty(uintptr_t page) {
    return target.is_running && residency_page_contents(&residency, page) == PAGE_IS_EMPTY;
}

static void close_memory(void) {
    close(memory);
}

static bool add_mapping(const char *line, void *unused) {
    (void)unused;
    struct maps_line parsed;
    if (maps_parse_line(line, &parsed))
        target_add_mapping((struct target_mapping){
            parsed.mapping.span, parsed.file_offset, parsed.name,
            parsed.mapping.writable && parsed.mapping.kind == MAPPING_PRIVATE_FILE,
            parsed.mapping.kind != MAPPING_PRIVATE_FILE});
    return true;
}

/* Returns an error number. The first thread may have exited, and then shows no memory. */
static int read_through_thread(int thread_id) {
    char buffer[2 * PATH_MAX];
    target.proc_folder = format("/proc/%d", thread_id);
    memory = open(format("%s/mem", target.proc_folder), O_RDONLY | O_CLOEXEC);
    if (memory < 0) return errno == ESRCH || errno == ENOENT ? ENODATA : errno;
    file_visit_lines(format("%s/maps", target.proc_folder), buffer, sizeof buffer, add_mapping,
                     NULL);
    if (target.mapping_count > 0) return 0;
    close(memory);
    return ENODATA;
}

void target_open_process(int id) {
    static const struct target_source source = {read_memory, list_memory, close_memory};
    target = (struct target){&source, format("process %d", id), id, .is_running = true};
    DIR *threads = opendir(format("/proc/%d/task", id));
    if (threads == NULL)
        fail(failure_status, "cannot read %s: %s", target.title,
             strerror(errno == ENOENT ? ESRCH : errno));
    int error = ENODATA;
    for (const struct dirent *entry; (entry = readdir(threads)) != NULL;) {
        int thread_id = parse_process_id(entry->d_name);
        if (thread_id == 0) continue;
        target_add_thread((struct target_thread){thread_id, task_descriptor(thread_id)});
        if (error != 0) error = read_through_thread(thread_id);
    }
    closedir(threads);
    if (error != 0) fail_to_read_process(id, error);
}
