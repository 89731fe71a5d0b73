#include "proc/mapping_name.h"

#include <string.h>
#include <sys/auxv.h>

#include "os/file.h"
#include "proc/maps.h"

struct search {
    uintptr_t address;
    struct mapping_name *name;
    bool found;
};

static bool consider_line(const char *line, void *context) {
    struct search *search = context;
    struct maps_line parsed;
    if (!maps_parse_line(line, &parsed) || !span_holds(parsed.mapping.span, search->address))
        return true;
    search->name->span = parsed.mapping.span;
    /* A path that was cut short would name some other file. */
    if (strlen(parsed.name) < MAPPING_NAME_CAPACITY) strcpy(search->name->text, parsed.name);
    search->found = true;
    return false;
}

bool mapping_name_at(uintptr_t address, struct mapping_name *name) {
    char buffer[KIB];
    struct search search = {address, name, false};
    uintptr_t page = align_down(address, PAGE_BYTES);
    name->span = (struct span){page, page + PAGE_BYTES};
    name->text[0] = '\0';
    file_visit_lines("/proc/thread-self/maps", buffer, sizeof buffer, consider_line, &search);
    return search.found;
}

bool mapping_name_of_program(struct mapping_name *name) {
    return mapping_name_at(getauxval(AT_PHDR), name) && name->text[0] == '/';
}
