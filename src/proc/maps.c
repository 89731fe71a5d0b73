#include "proc/maps.h"

#include <string.h>

#include "os/file.h"

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; *prefixes != NULL; prefixes++)
        if (starts_with(name, *prefixes)) return true;
    return false;
}

static enum mapping_kind classify(const char *name, bool shared) {
    static const char *const anonymous[] = {"[heap]", "[stack", "[anon:", NULL};
    static const char *const memory_files[] = {
        "/dev/zero",    "/dev/shm/",      "/SYSV",          "/memfd:",
        "[anon_shmem:", "/anon_hugepage", "/dev/hugepages", NULL};
    static const char *const devices[] = {"/dev/", "/sys/", "/proc/", "/[aio]", "/dmabuf", NULL};
    if (shared && strcmp(name, "/secretmem (deleted)") == 0) return MAPPING_SECRET;
    if (*name == '\0' || starts_with_any(name, anonymous))
        return shared ? MAPPING_SHARED_MEMORY : MAPPING_ANONYMOUS;
    if (starts_with_any(name, memory_files))
        return shared ? MAPPING_SHARED_MEMORY : MAPPING_PRIVATE_FILE;
    if (*name != '/' || starts_with_any(name, devices)) return MAPPING_DEVICE;
    return shared ? MAPPING_SHARED_FILE : MAPPING_PRIVATE_FILE;
}

static bool number_then(const char **cursor, unsigned base, uint64_t *value, char separator) {
    return parse_number(cursor, base, value) && *(*cursor)++ == separator;
}

bool maps_parse_line(const char *line, struct maps_line *parsed) {
    enum { PERMISSIONS_LENGTH = 4 };
    uint64_t start, end, major, ignored;
    if (!number_then(&line, 16, &start, '-') || !number_then(&line, 16, &end, ' ')) return false;
    if (start >= end || strnlen(line, PERMISSIONS_LENGTH) < PERMISSIONS_LENGTH) return false;
    const char *permissions = line;
    line += PERMISSIONS_LENGTH;
    if (!number_then(&line, 16, &parsed->file_offset, ' ') ||
        !number_then(&line, 16, &major, ':') || !number_then(&line, 16, &ignored, ' ') ||
        !parse_number(&line, 10, &parsed->inode))
        return false;
    while (*line == ' ') line++;
    parsed->name = line;
    parsed->executable = permissions[2] == 'x';
    parsed->mapping = (struct mapping){.span = {start, end},
                                       .kind = classify(line, permissions[3] == 's'),
                                       .readable = permissions[0] == 'r',
                                       .writable = permissions[1] == 'w',
                                       .may_be_swapped = true};
    parsed->mapping.has_path =
        parsed->mapping.kind == MAPPING_SHARED_FILE || starts_with(line, "/dev/shm/");
    parsed->mapping.has_no_file =
        parsed->mapping.kind == MAPPING_ANONYMOUS || strcmp(line, "/dev/zero (deleted)") == 0;
    parsed->mapping.is_on_disk = major != 0;
    parsed->mapping.may_be_huge = parsed->mapping.kind != MAPPING_ANONYMOUS && major == 0 &&
                                  (start | end) % SMALLEST_HUGETLB_BYTES == 0;
    return true;
}

/* A mapping is held back until its smaps fields, if any, have been read. */
struct listing {
    mapping_visitor *visit;
    void *context;
    struct mapping held;
    uint64_t inode_with_code;
    bool has_own_pages, malformed;
};

static void deliver(struct listing *listing) {
    struct mapping *held = &listing->held;
    if (held->span.end == 0) return;
    bool private = held->kind == MAPPING_ANONYMOUS || held->kind == MAPPING_PRIVATE_FILE;
    held->unwritten = private && !held->may_be_swapped && !listing->has_own_pages;
    listing->visit(held, listing->context);
}

static bool is_zero_field(const char *line) {
    uint64_t value;
    line = strchr(line, ':') + 1;
    return parse_number(&line, 10, &value) && value == 0;
}

static void read_field(struct listing *listing, const char *line) {
    static const char *const own_pages[] = {
        "Anonymous:", "Private_Hugetlb:", "Shared_Hugetlb:", NULL};
    if (starts_with_any(line, own_pages))
        listing->has_own_pages |= !is_zero_field(line);
    else if (starts_with(line, "Swap:"))
        listing->held.may_be_swapped = !is_zero_field(line);
    else if (starts_with(line, "VmFlags:") && (strstr(line, " io") || strstr(line, " pf")))
        listing->held.kind = MAPPING_DEVICE;
    else if (starts_with(line, "VmFlags:"))
        listing->held.is_huge = strstr(line, " ht") != NULL;
}

static bool read_line(const char *line, void *context) {
    struct listing *listing = context;
    struct maps_line parsed;
    if (*line >= 'A' && *line <= 'Z') {
        read_field(listing, line);
    } else if (maps_parse_line(line, &parsed)) {
        deliver(listing);
        if (parsed.executable && parsed.inode != 0) listing->inode_with_code = parsed.inode;
        listing->held = parsed.mapping;
        listing->held.is_in_module = parsed.inode != 0 && parsed.inode == listing->inode_with_code;
        listing->has_own_pages = false;
    } else {
        listing->malformed = true;
    }
    return !listing->malformed;
}

bool maps_list_file(const char *path, mapping_visitor *visit, void *context) {
    char buffer[8 * KIB];
    struct listing listing = {.visit = visit, .context = context};
    if (!file_visit_lines(path, buffer, sizeof buffer, read_line, &listing)) return false;
    deliver(&listing);
    return !listing.malformed && listing.held.span.end != 0;
}

bool maps_can_be_opened(void) {
    int descriptor = file_open("/proc/thread-self/maps");
    file_close(descriptor);
    return descriptor >= 0;
}

bool maps_list(enum maps_source source, mapping_visitor *visit, void *context) {
    if (source == MAPS_PROBED) return maps_probe(visit, context);
    /* Not /proc/self, which reads empty once the main thread has exited. */
    return maps_list_file(source == MAPS_BRIEF ? "/proc/thread-self/maps"
                                               : "/proc/thread-self/smaps",
                          visit, context);
}
