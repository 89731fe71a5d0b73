/* Addresses are strings, since many readers of JSON would round so large a number. */
#include "cli/pins.h"

#include "cli/command.h"
#include "cli/status.h"
#include "cli/target/names.h"
#include "cli/target/target.h"

static void put_string(const char *key, const char *value) {
    put_json_member(key, value != NULL && *value != '\0' ? value : NULL);
}

static void put_address(const char *key, uintptr_t address) {
    printf(", \"%s\": \"0x%zx\"", key, address);
}

static void put_source_line(struct source_line place) {
    put_string("file", place.file);
    place.file != NULL ? printf(", \"line\": %d", place.line) : printf(", \"line\": null");
}

static void put_frame(uintptr_t address, struct source_frame frame) {
    const struct module *module = module_at(address);
    printf("{\"inlined\": %s", frame.is_inlined ? "true" : "false");
    put_string("function", frame.function);
    put_source_line(frame.place);
    put_string("module", module != NULL ? module->path : NULL);
    put_address("offset", module != NULL ? address - module->bias : address);
    putchar('}');
}

static void put_trace(const char *key, trace_id id) {
    struct trace trace = trace_of(id);
    printf(", \"%s\": [", key);
    for (size_t i = 0; i < TRACE_FRAMES && trace.frames[i] != 0; i++) {
        struct source_frame frame = {.is_inlined = true};
        for (size_t depth = 0; frame.is_inlined; depth++) {
            if (i + depth > 0) fputs(", ", stdout);
            frame = source_frame_at(trace.frames[i], depth);
            put_frame(trace.frames[i], frame);
        }
    }
    putchar(']');
}

static const char *kind_of(const struct pointer_location *place) {
    static const char *const kinds[] = {[LOCATION_MODULE] = "variable",
                                        [LOCATION_HEAP] = "heap",
                                        [LOCATION_MAPPING] = "mapping",
                                        [LOCATION_KERNEL] = "kernel"};
    static const char *const thread_parts[] = {[THREAD_STACK] = "stack",
                                               [THREAD_STORAGE] = "thread-local",
                                               [THREAD_SAVED_REGISTERS] = "registers"};
    return place->kind == LOCATION_THREAD ? thread_parts[place->thread.part] : kinds[place->kind];
}

static void put_place(uintptr_t address, trace_id allocated) {
    struct pointer_location place = {0};
    struct text words;
    pointer_location_find(&place, address);
    text_clear(&words);
    pointer_location_describe(&place, address, &words);
    printf(", \"place\": {\"kind\": \"%s\"", kind_of(&place));
    put_string("description", words.bytes);
    if (place.kind == LOCATION_MODULE) {
        bool is_named = *place.variable.name != '\0';
        if (is_named) address = place.variable.span.start;
        put_string("name", place.variable.name);
        put_source_line(is_named ? source_declaration_at(address) : (struct source_line){0});
        put_string("module", place.variable.file);
        put_address("offset", address - place.variable.bias);
    }
    if (place.kind == LOCATION_HEAP) put_trace("allocated", allocated);
    if (place.kind == LOCATION_THREAD) printf(", \"thread\": %d", place.thread.thread_id);
    if (place.kind == LOCATION_MAPPING) put_string("name", place.mapping.text);
    putchar('}');
}

static void put_totals(struct pin_group group) {
    printf("\"bytes\": %zu, \"blocks\": %zu, \"pointers\": %zu", group.bytes, group.blocks,
           group.pointers);
}

static void put_example(const struct pin *pin) {
    printf("{\"block_bytes\": %zu, \"byte\": %zu", pin->block.bytes,
           pin->target - pin->block.start);
    put_address("block", heap.base + pin->block.start);
    pin->location != ADDRESS_IN_KERNEL ? put_address("pointer", pin->location)
                                       : put_string("pointer", NULL);
    putchar('}');
}

static void put_group(struct pin_group group) {
    struct group_origins origins = pins_origins(group);
    putchar('{');
    put_totals(group);
    put_place(group.first->location, origins.holder_allocated);
    fputs(", \"examples\": [", stdout);
    for (size_t i = 0; i < smaller(group.pointers, MOST_EXAMPLES); i++) {
        if (i > 0) fputs(", ", stdout);
        put_example(&group.first[i]);
    }
    printf("], \"recorded_blocks\": %zu, \"origins\": [", origins.recorded_blocks);
    for (size_t i = 0; i < origins.count; i++) {
        fputs(i > 0 ? ", {" : "{", stdout);
        put_totals(origins.commonest[i]);
        put_trace("allocated", origins.commonest[i].first->key.origin.allocated);
        put_trace("freed", origins.commonest[i].first->key.origin.freed);
        putchar('}');
    }
    fputs("]}", stdout);
}

void pins_as_json(const struct pin_summary *summary) {
    printf("{\"pid\": %d, ", target.id);
    put_totals(summary->totals);
    put_string("version", target.version);
    printf(", \"complete\": %s, \"origins_sample\": %zu, \"group_count\": %zu, \"groups\": [",
           summary->complete ? "true" : "false", (size_t)description.origins_period,
           summary->groups);
    for (size_t i = 0; i < smaller(summary->groups, MOST_GROUPS); i++) {
        fputs(i > 0 ? ",\n " : "\n ", stdout);
        put_group(summary->largest[i]);
    }
    puts("\n]}");
}
