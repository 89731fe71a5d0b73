#include "cli/process_texts.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "config/options_in_force.h"

/* A read that runs into an unmapped page gives what came before it. */
static size_t read_some(int memory, const void *remote, void *buffer, size_t capacity) {
    ssize_t length = remote != NULL ? pread(memory, buffer, capacity, (off_t)remote) : 0;
    return length > 0 ? length : 0;
}

/* Like `format`, its result is never freed. */
static void *copy_of(const void *array, size_t bytes) {
    return memcpy(zeroed_array(1, bytes), array, bytes);
}

const char *process_read_path(int memory, const char *remote) {
    char path[PATH_MAX];
    size_t length = read_some(memory, remote, path, sizeof path);
    return strnlen(path, length) < length ? format("%s", path) : NULL;
}

static bool is_listed(const char *name, const struct process_option *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].name, name) == 0) return true;
    return false;
}

const struct process_option *process_read_options(int memory, const char *remote) {
    /* A later release may have more to say than this one. */
    enum { MOST_BYTES = 4 * IN_FORCE_CAPACITY, MOST_OPTIONS = 256 };
    static const char name_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
    char text[MOST_BYTES + 1];
    struct process_option list[MOST_OPTIONS + 1];
    size_t length = read_some(memory, remote, text, MOST_BYTES), count = 0;
    if (length == 0) return NULL;
    text[length] = '\0';
    for (const char *entry = text; entry < text + length && *entry != '\0' && count < MOST_OPTIONS;
         entry += strlen(entry) + 1) {
        const char *equals = entry + 1 + strspn(entry + 1, name_characters);
        if (*equals != '=' || equals == entry + 1) continue;
        const char *name = format("%.*s", (int)(equals - entry - 1), entry + 1);
        if (!is_listed(name, list, count))
            list[count++] = (struct process_option){name, format("%s", equals + 1),
                                                    *entry == OPTION_IS_DEFAULT};
    }
    list[count] = (struct process_option){0};
    return copy_of(list, (count + 1) * sizeof *list);
}

const char *const *process_read_messages(int memory, const struct recent_messages *remote) {
    enum { CAPACITY = RECENT_MESSAGES_CAPACITY };
    struct recent_messages ring;
    if (read_some(memory, remote, &ring, sizeof ring) != sizeof ring) return NULL;
    const char *lines[CAPACITY + 1];
    char line[CAPACITY];
    size_t count = 0, length = 0;
    uint64_t oldest = ring.claimed > CAPACITY ? ring.claimed - CAPACITY : 0;
    /* Once the ring has wrapped, its oldest line has lost its start. */
    bool is_whole = oldest == 0;
    for (uint64_t position = oldest; position < ring.claimed; position++) {
        struct recent_character cell = ring.cells[position % CAPACITY];
        if (cell.lap != recent_messages_lap(position)) {
            is_whole = false;
        } else if (cell.character != '\n') {
            line[length++] = cell.character;
        } else {
            if (is_whole) lines[count++] = format("%.*s", (int)length, line);
            is_whole = true;
            length = 0;
        }
    }
    lines[count] = NULL;
    return copy_of(lines, (count + 1) * sizeof *lines);
}
