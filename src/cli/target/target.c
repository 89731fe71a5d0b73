#include "cli/target/target.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/target/modules.h"
#include "space/slots.h"

struct target target;
struct heap_layout heap;

/* Tables are read a word at a time, so their pages are kept. */
enum { CACHE_BITS = 14 };
static struct cached_page {
    uintptr_t start;
    unsigned generation;
    bool is_readable;
    char bytes[SMALLEST_PAGE_BYTES];
} * cache;
static unsigned generation = 1;

void target_refresh(void) {
    generation++;
}

static const struct cached_page *cached_page_at(uintptr_t start) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    if (cache == NULL) cache = zeroed_array(1 << CACHE_BITS, sizeof *cache);
    struct cached_page *page =
        &cache[start / sizeof page->bytes * golden_ratio >> (64 - CACHE_BITS)];
    if (page->start == start && page->generation == generation) return page;
    page->start = start;
    page->generation = generation;
    page->is_readable = target.source->read(start, page->bytes, sizeof page->bytes);
    return page;
}

bool subject_read(uintptr_t address, void *buffer, size_t length) {
    if (address > UINTPTR_MAX - length) return false;
    size_t within = address % SMALLEST_PAGE_BYTES;
    if (!span_holds(slots_span(), address) || within + length > SMALLEST_PAGE_BYTES)
        return target.source->read(address, buffer, length);
    const struct cached_page *page = cached_page_at(address - within);
    if (page->is_readable) memcpy(buffer, page->bytes + within, length);
    return page->is_readable;
}

bool subject_list_memory(span_visitor *visit, void *context) {
    return target.source->list_memory(visit, context);
}

int subject_process_id(void) {
    return target.id;
}

void target_add_thread(struct target_thread thread) {
    APPEND(target.threads, target.thread_count, thread);
}

void subject_list_threads(thread_visitor *visit, void *context) {
    for (size_t i = 0; i < target.thread_count; i++)
        visit(target.threads[i].id, target.threads[i].descriptor, context);
}

void target_add_mapping(struct target_mapping mapping) {
    mapping.name = format("%s", mapping.name);
    APPEND(target.mappings, target.mapping_count, mapping);
}

const struct target_mapping *target_mapping_at(uintptr_t address) {
    for (size_t i = 0; i < target.mapping_count; i++)
        if (span_holds(target.mappings[i].span, address)) return &target.mappings[i];
    return NULL;
}

void subject_find_mapping(uintptr_t address, struct mapping_name *name) {
    const struct target_mapping *mapping = target_mapping_at(address);
    uintptr_t page = align_down(address, PAGE_BYTES);
    name->span = mapping != NULL ? mapping->span : (struct span){page, page + PAGE_BYTES};
    snprintf(name->text, sizeof name->text, "%s", mapping != NULL ? mapping->name : "");
}

void report_begin(struct text *line, const char *opening) {
    text_clear(line);
    text_add(line, opening);
}

void report_send(struct text *line) {
    puts(line->bytes);
}

void target_close(void) {
    modules_close();
    if (target.source != NULL) target.source->close();
    for (size_t i = 0; i < target.mapping_count; i++) free((char *)target.mappings[i].name);
    free(target.mappings);
    free(target.threads);
    target = (struct target){0};
    target_refresh();
}
