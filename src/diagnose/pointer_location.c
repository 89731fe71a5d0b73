#include "diagnose/pointer_location.h"

#include "diagnose/origins.h"
#include "diagnose/trace_report.h"

static void find_in_heap(struct pointer_location *holder, uintptr_t address) {
    struct block_extent block = survey_live_block_around(address - heap.base);
    holder->kind = LOCATION_HEAP;
    holder->block = block;
    holder->allocated = origins_of(block.start).allocated;
    uintptr_t start = block.start != NO_OFFSET ? heap.base + block.start : address;
    holder->span = (struct span){start, start + block.bytes};
}

void pointer_location_find(struct pointer_location *holder, uintptr_t address) {
    if (span_holds(holder->span, address)) return;
    holder->allocated = NO_TRACE;
    if (address - heap.base < heap_size()) {
        find_in_heap(holder, address);
    } else if (symbols_find_module(address, &holder->module)) {
        symbols_find(&holder->module, address, &holder->symbol);
        holder->kind = LOCATION_MODULE;
        holder->span = holder->symbol.span;
    } else {
        mapping_name_at(address, &holder->mapping);
        holder->thread = thread_memory_at(address, &holder->mapping);
        holder->kind = holder->thread.part != THREAD_PART_NONE ? LOCATION_THREAD : LOCATION_MAPPING;
        holder->span = holder->thread.span;
    }
}

uint64_t pointer_location_identity(const struct pointer_location *holder, uintptr_t address) {
    const uint64_t by_origin = UINT64_C(1) << 63;
    switch (holder->kind) {
    case LOCATION_MODULE:
        return *holder->symbol.name != '\0' ? holder->symbol.span.start : address;
    case LOCATION_HEAP:
        return holder->allocated != NO_TRACE ? by_origin | holder->allocated : holder->block.bytes;
    case LOCATION_THREAD:
        return (uint64_t)holder->thread.part << 32 | holder->thread.thread_id;
    default:
        return holder->mapping.span.start;
    }
}

static void describe_module(const struct pointer_location *holder, uintptr_t address,
                            struct text *line) {
    bool named = *holder->symbol.name != '\0';
    text_add(line, named ? "variable " : "a variable");
    text_add_escaped(line, slice_of(holder->symbol.name));
    text_add(line, " at ");
    trace_add_location(line, &holder->module, named ? holder->symbol.span.start : address);
}

static void describe_heap(const struct pointer_location *holder, struct text *line) {
    if (holder->block.start == NO_OFFSET) {
        text_add(line, "freed heap memory");
    } else if (holder->allocated != NO_TRACE) {
        text_add(line, "heap blocks of one origin");
    } else {
        text_add(line, "heap blocks of ");
        text_add_decimal(line, holder->block.bytes);
        text_add(line, " bytes");
    }
}

void pointer_location_describe(const struct pointer_location *holder, uintptr_t address,
                               struct text *line) {
    static const char *const thread_parts[] = {
        [THREAD_STACK] = "the stack of thread ",
        [THREAD_STORAGE] = "the thread-local storage of thread ",
        [THREAD_SAVED_REGISTERS] = "the saved registers of thread "};
    if (holder->kind == LOCATION_MODULE) {
        describe_module(holder, address, line);
    } else if (holder->kind == LOCATION_HEAP) {
        describe_heap(holder, line);
    } else if (holder->kind == LOCATION_THREAD) {
        text_add(line, thread_parts[holder->thread.part]);
        text_add_decimal(line, holder->thread.thread_id);
    } else {
        const char *name = holder->mapping.text;
        text_add(line, "the mapping ");
        text_add_hex(line, holder->mapping.span.start);
        text_add(line, "-");
        text_add_hex(line, holder->mapping.span.end);
        text_add(line, " ");
        text_add_escaped(line, slice_of(*name != '\0' ? name : "(anonymous)"));
    }
}

void pointer_location_locate(const struct pointer_location *holder, uintptr_t address,
                             struct text *line) {
    if (holder->kind == LOCATION_MODULE && *holder->symbol.name != '\0') {
        text_add_escaped(line, slice_of(holder->symbol.name));
        text_add(line, "+");
        text_add_decimal(line, address - holder->span.start);
    } else if (holder->kind == LOCATION_HEAP && holder->block.start != NO_OFFSET) {
        text_add(line, "byte ");
        text_add_decimal(line, address - holder->span.start);
        text_add(line, " of the block at ");
        text_add_hex(line, holder->span.start);
    } else {
        text_add_hex(line, address);
    }
}
