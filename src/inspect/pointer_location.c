#include "inspect/pointer_location.h"

#include "inspect/trace_report.h"

static void find_in_heap(struct pointer_location *location, uintptr_t address) {
    struct block_extent block = blocks_live_around(address - heap.base);
    location->kind = LOCATION_HEAP;
    location->block = block;
    location->allocated = origins_of(block.start).allocated;
    uintptr_t start = block.start != NO_OFFSET ? heap.base + block.start : address;
    location->span = (struct span){start, start + block.span};
}

void pointer_location_find(struct pointer_location *location, uintptr_t address) {
    if (span_holds(location->span, address)) return;
    location->allocated = NO_TRACE;
    if (address == ADDRESS_IN_KERNEL) {
        location->kind = LOCATION_KERNEL;
        location->span = (struct span){address, address + 1};
    } else if (heap_holds(address)) {
        find_in_heap(location, address);
    } else if (subject_find_variable(address, &location->variable)) {
        location->kind = LOCATION_MODULE;
        location->span = location->variable.span;
    } else {
        subject_find_mapping(address, &location->mapping);
        location->thread = thread_memory_at(address, &location->mapping);
        location->kind =
            location->thread.part != THREAD_PART_NONE ? LOCATION_THREAD : LOCATION_MAPPING;
        location->span = location->thread.span;
    }
}

/* A sample would part the few blocks that it has from their many fellows. */
static bool is_known_by_origin(const struct pointer_location *location) {
    return location->allocated != NO_TRACE && !origins_are_sampled();
}

uint64_t pointer_location_identity(const struct pointer_location *location, uintptr_t address) {
    const uint64_t by_origin = UINT64_C(1) << 63;
    switch (location->kind) {
    case LOCATION_MODULE:
        return *location->variable.name != '\0' ? location->variable.span.start : address;
    case LOCATION_HEAP:
        return is_known_by_origin(location) ? by_origin | location->allocated
                                            : location->block.bytes;
    case LOCATION_THREAD:
        return (uint64_t)location->thread.part << 32 | location->thread.thread_id;
    case LOCATION_KERNEL:
        return 0;
    default:
        return location->mapping.span.start;
    }
}

static void describe_module(const struct pointer_location *location, uintptr_t address,
                            struct text *line) {
    bool named = *location->variable.name != '\0';
    text_add(line, named ? "variable " : "a variable");
    text_add_escaped(line, slice_of(location->variable.name));
    text_add(line, " at ");
    if (named) address = location->variable.span.start;
    trace_add_location(line, location->variable.file, address - location->variable.bias);
    if (named) subject_add_declaration(address, line);
}

static void describe_heap(const struct pointer_location *location, struct text *line) {
    if (location->block.start == NO_OFFSET) {
        text_add(line, "freed heap memory");
    } else if (is_known_by_origin(location)) {
        text_add(line, "heap blocks of one origin");
    } else {
        text_add(line, "heap blocks of ");
        text_add_decimal(line, location->block.bytes);
        text_add(line, " bytes");
    }
}

void pointer_location_describe(const struct pointer_location *location, uintptr_t address,
                               struct text *line) {
    static const char *const thread_parts[] = {
        [THREAD_STACK] = "the stack of thread ",
        [THREAD_STORAGE] = "the thread-local storage of thread ",
        [THREAD_SAVED_REGISTERS] = "the saved registers of thread "};
    if (location->kind == LOCATION_MODULE) {
        describe_module(location, address, line);
    } else if (location->kind == LOCATION_HEAP) {
        describe_heap(location, line);
    } else if (location->kind == LOCATION_THREAD) {
        text_add(line, thread_parts[location->thread.part]);
        text_add_decimal(line, location->thread.thread_id);
    } else if (location->kind == LOCATION_KERNEL) {
        text_add(line, "the kernel");
    } else {
        const char *name = location->mapping.text;
        text_add(line, "the mapping ");
        text_add_hex(line, location->mapping.span.start);
        text_add(line, "-");
        text_add_hex(line, location->mapping.span.end);
        text_add(line, " ");
        text_add_escaped(line, slice_of(*name != '\0' ? name : "(anonymous)"));
    }
}

void pointer_location_locate(const struct pointer_location *location, uintptr_t address,
                             struct text *line) {
    if (location->kind == LOCATION_MODULE && *location->variable.name != '\0') {
        text_add_escaped(line, slice_of(location->variable.name));
        text_add(line, "+");
        text_add_decimal(line, address - location->span.start);
    } else if (location->kind == LOCATION_HEAP && location->block.start != NO_OFFSET) {
        text_add(line, "byte ");
        text_add_decimal(line, address - location->span.start);
        text_add(line, " of the block at ");
        text_add_hex(line, location->span.start);
    } else if (location->kind == LOCATION_KERNEL) {
        text_add(line, "epoll data or a timer's value");
    } else {
        text_add_hex(line, address);
    }
}
