#include "diagnose/own_subject.h"

#include <string.h>

#include "elf/symbols.h"
#include "inspect/subject.h"
#include "inspect/trace_report.h"
#include "os/syscall.h"
#include "proc/reader.h"
#include "proc/tasks.h"
#include "telemetry/message.h"

/* If nothing says which of its pages hold data, a longer mapping is left unread. */
#define LONGEST_BLIND_READ (64 * MIB)

static bool avoids_loader;
static struct residency residency;

void own_subject_avoid_loader(bool avoids) {
    avoids_loader = avoids;
}

/* Tables never shrink. Only a crash report reads other memory, and it survives a fault. */
bool subject_read(uintptr_t address, void *buffer, size_t length) {
    if (!layout_has_mapped(address, length)) {
        if (address > ADDRESS_SPACE_END - length || address < PAGE_BYTES) return false;
        for (uintptr_t page = align_down(address, PAGE_BYTES); page < address + length;
             page += PAGE_BYTES)
            if (!reader_can_read(page)) return false;
    }
    memcpy(buffer, (const void *)address, length);
    return true;
}

struct memory_listing {
    span_visitor *visit;
    void *context;
    bool complete;
};

static void list_pages(const struct mapping *mapping, void *context) {
    struct memory_listing *listing = context;
    if (!mapping_may_be_written(mapping) || mapping->kind == MAPPING_DEVICE ||
        (!mapping->readable && mapping->kind != MAPPING_UNKNOWN) ||
        residency_visit(&residency, mapping, listing->visit, listing->context))
        return;
    if (mapping->span.end - mapping->span.start <= LONGEST_BLIND_READ)
        listing->visit(mapping->span, listing->context);
    else
        listing->complete = false;
}

bool subject_list_memory(span_visitor *visit, void *context) {
    struct memory_listing listing = {visit, context, .complete = true};
    residency_open(&residency);
    enum maps_source source = !maps_can_be_opened()      ? MAPS_PROBED
                              : residency.has_scan_ioctl ? MAPS_BRIEF
                                                         : MAPS_DETAILED;
    bool listed = maps_list(source, list_pages, &listing);
    residency_close(&residency);
    return listed && listing.complete;
}

bool subject_page_is_empty(uintptr_t page) {
    return residency_page_contents(&residency, page) == PAGE_IS_EMPTY;
}

int subject_process_id(void) {
    return os_process_id();
}

struct thread_listing {
    thread_visitor *visit;
    void *context;
};

static void list_thread(int thread_id, void *context) {
    const struct thread_listing *listing = context;
    listing->visit(thread_id, task_descriptor(thread_id), listing->context);
}

void subject_list_threads(thread_visitor *visit, void *context) {
    tasks_list(list_thread, &(struct thread_listing){visit, context});
}

void subject_find_mapping(uintptr_t address, struct mapping_name *mapping) {
    mapping_name_at(address, mapping);
}

bool subject_is_in_module(uintptr_t address) {
    struct loaded_module module;
    return !avoids_loader && symbols_find_module(address, &module);
}

bool subject_find_variable(uintptr_t address, struct variable *variable) {
    struct loaded_module module;
    struct symbol symbol;
    if (avoids_loader || !symbols_find_module(address, &module)) return false;
    symbols_find(&module, address, &symbol);
    *variable = (struct variable){symbol.span, .bias = module.bias};
    _Static_assert(sizeof symbol.name <= sizeof variable->name, "the name fits");
    memcpy(variable->name, symbol.name, sizeof symbol.name);
    memcpy(variable->file, module.file.text, sizeof variable->file);
    return true;
}

/* Debug information is the command's to read. */
void subject_add_declaration(uintptr_t address, struct text *line) {
    (void)address, (void)line;
}

bool subject_add_frame(uintptr_t address, size_t depth, struct text *line) {
    (void)depth;
    struct variable function;
    if (!subject_find_variable(address, &function)) {
        text_add_hex(line, address);
        if (!avoids_loader) text_add(line, " (in no loaded module)");
        return false;
    }
    trace_add_location(line, function.file, address - function.bias);
    if (*function.name == '\0') return false;
    text_add(line, " (");
    text_add_escaped(line, slice_of(function.name));
    text_add(line, ")");
    return false;
}

/* Before glibc 2.35, the search for a table takes the loader's lock. */
void subject_unwind(const struct registers *registers, struct backtrace *backtrace) {
    if (!avoids_loader) unwind_from(registers, backtrace);
}

void report_begin(struct text *line, const char *opening) {
    message_begin(line, opening);
}

void report_send(struct text *line) {
    message_send(line);
}
