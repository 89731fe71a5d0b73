#include "proc/maps.h"

#include "fuzz.h"

static void check_mapping(const struct mapping *mapping, void *count) {
    CHECK(mapping->span.start < mapping->span.end && mapping->kind < MAPPING_UNKNOWN);
    /* Sweeps skip an unwritten mapping, so only a private one with nothing in swap may be that. */
    bool private = mapping->kind == MAPPING_ANONYMOUS || mapping->kind == MAPPING_PRIVATE_FILE;
    CHECK(!mapping->unwritten || (private && !mapping->may_be_swapped));
    ++*(size_t *)count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *line = string_of(data, size);
    struct maps_line parsed;
    size_t count = 0, mapping_lines = 0;
    if (maps_parse_line(line, &parsed))
        CHECK(parsed.name > line && parsed.name <= line + strlen(line));
    free(line);

    write_file("maps.txt", data, size);
    if (!maps_list_file("maps.txt", check_mapping, &count)) return 0;
    /* A list that is called complete has left out no line but smaps' fields. */
    for (size_t i = 0; i < size; i++)
        mapping_lines += (i == 0 || data[i - 1] == '\n') && (data[i] < 'A' || data[i] > 'Z');
    CHECK(count > 0 && count == mapping_lines);
    return 0;
}
