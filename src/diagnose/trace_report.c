#include "diagnose/trace_report.h"

#include "telemetry/message.h"

void trace_add_location(struct text *line, const struct loaded_module *module, uintptr_t address) {
    text_add_escaped(line, slice_of(*module->file.text != '\0' ? module->file.text : "(program)"));
    text_add(line, "+");
    text_add_hex(line, address - module->bias);
}

static void add_frame(struct text *line, uintptr_t address) {
    struct loaded_module module;
    struct symbol symbol;
    if (!symbols_find_module(address, &module)) {
        text_add_hex(line, address);
        text_add(line, " (in no loaded module)");
        return;
    }
    trace_add_location(line, &module, address);
    symbols_find(&module, address, &symbol);
    if (*symbol.name == '\0') return;
    text_add(line, " (");
    text_add_escaped(line, slice_of(symbol.name));
    text_add(line, ")");
}

static void report_frames(const char *heading, const struct trace *trace) {
    struct text line;
    message_begin(&line, "  ");
    text_add(&line, heading);
    message_send(&line);
    for (size_t i = 0; i < TRACE_FRAMES && trace->frames[i] != 0; i++) {
        message_begin(&line, "    #");
        text_add_decimal(&line, i);
        text_add(&line, " ");
        add_frame(&line, trace->frames[i]);
        message_send(&line);
    }
}

void trace_report(const char *heading, trace_id id) {
    if (id != NO_TRACE) report_frames(heading, traces_get(id));
}

void trace_report_origin(struct origin origin) {
    trace_report("allocated at:", origin.allocated);
    trace_report("freed at:", origin.freed);
}

void trace_report_caller(const char *heading) {
    struct trace trace;
    unwind_capture(&trace);
    report_frames(heading, &trace);
}
