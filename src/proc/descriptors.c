#include "proc/descriptors.h"

#include <string.h>

#include "os/file.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "proc/tasks.h"

static struct text path_in(const struct descriptor_folder *folder, const char *name) {
    struct text path = folder->path;
    text_add(&path, name);
    return path;
}

bool descriptors_folder_is_live(const struct descriptor_folder *folder) {
    uint64_t table_size = 0;
    return file_read_field(path_in(folder, "/status").bytes, "FDSize:", &table_size) &&
           table_size > 0;
}

struct search {
    struct descriptor_folder *folder;
    uint64_t own_id; /* As /proc numbers threads, which may be in another PID namespace. */
    bool found;
};

static void try_thread(int thread_id, void *context) {
    struct search *search = context;
    if (search->found || (uint64_t)thread_id == search->own_id) return;
    text_clear(&search->folder->path);
    text_add(&search->folder->path, "/proc/self/task/");
    text_add_decimal(&search->folder->path, thread_id);
    search->found = descriptors_folder_is_live(search->folder);
}

bool descriptors_find_folder(struct descriptor_folder *folder) {
    text_clear(&folder->path);
    text_add(&folder->path, thread_has_own_descriptors() ? "/proc/self" : "/proc/thread-self");
    struct search search = {folder, .found = descriptors_folder_is_live(folder)};
    if (!search.found && file_read_field("/proc/thread-self/status", "Pid:", &search.own_id))
        tasks_list(try_thread, &search);
    int listing = search.found ? file_open(path_in(folder, "/fdinfo").bytes) : -1;
    file_close(listing);
    return listing >= 0;
}

struct reading {
    epoll_data_visitor *visit;
    void *context;
    bool malformed;
};

static bool read_line(const char *line, void *context) {
    static const char label[] = " data:";
    struct reading *reading = context;
    if (!starts_with(line, "tfd:")) return true;
    const char *field = strstr(line, label);
    uint64_t data = 0;
    if (field != NULL) field += strlen(label);
    reading->malformed = field == NULL || !parse_number(&field, 16, &data);
    if (!reading->malformed) reading->visit(data, reading->context);
    return !reading->malformed;
}

bool descriptors_visit_epoll_data(const struct descriptor_folder *folder, int descriptor,
                                  epoll_data_visitor *visit, void *context) {
    char buffer[16 * KIB];
    struct text path = path_in(folder, "/fdinfo/");
    text_add_decimal(&path, descriptor);
    struct reading reading = {visit, context, .malformed = false};
    if (file_visit_lines(path.bytes, buffer, sizeof buffer, read_line, &reading))
        return !reading.malformed;
    int again = file_open(path.bytes);
    file_close(again);
    return again == -ENOENT;
}
