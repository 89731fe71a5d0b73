#include "elf/unwind.h"

#include <string.h>

#include "elf/frame_index.h"
#include "elf/frame_rules.h"
#include "elf/own_code.h"
#include "proc/reader.h"

enum { MOST_STEPS = 64 };

struct walk {
    struct registers registers;
    struct span readable; /* Neighbouring pages of the stack. */
    struct span left_out;
    uint64_t restored; /* A bit for each register that the last step loaded. */
};

/* Zero if it cannot be read. */
static uintptr_t load(struct walk *walk, uintptr_t address) {
    uintptr_t page = align_down(address, PAGE_BYTES);
    if (address % sizeof address != 0 || page == 0) return 0;
    if (!span_holds(walk->readable, address)) {
        if (!reader_can_read(page)) return 0;
        if (page != walk->readable.end) walk->readable.start = page;
        walk->readable.end = page + PAGE_BYTES;
    }
    return *(const uintptr_t *)address;
}

static uintptr_t follow(struct walk *walk, struct rule rule, uintptr_t frame_address) {
    if (rule.kind != RULE_SUM && rule.kind != RULE_STORED) return 0;
    uintptr_t base = rule.base == FRAME_ADDRESS ? frame_address : walk->registers.values[rule.base];
    return rule.kind == RULE_SUM ? base + rule.offset : load(walk, base + rule.offset);
}

static bool read_if_readable(uintptr_t address, void *buffer, size_t length) {
    if (address > ADDRESS_SPACE_END - length) return false;
    for (uintptr_t page = align_down(address, PAGE_BYTES); page < address + length;
         page += PAGE_BYTES)
        if (page == 0 || !reader_can_read(page)) return false;
    memcpy(buffer, (const void *)address, length);
    return true;
}

/* A handler returns to the vDSO with its frame at the stack pointer. Zero for any other code. */
static NOINLINE uintptr_t step_out_of_restorer(struct walk *walk, uintptr_t address) {
    uintptr_t frame = walk->registers.values[STACK_REGISTER];
    struct saved_signal saved;
    struct interrupted_code code;
    if (!read_if_readable(frame, &saved, sizeof saved) ||
        !saved_signal_parse(&saved, frame, &code) ||
        !saved_signal_returns_to(&saved, address, read_if_readable))
        return 0;
    walk->registers = code.registers;
    return code.registers.values[CODE_REGISTER];
}

/* Returns an address inside the caller's instruction, or zero. */
static uintptr_t step_out(struct walk *walk, uintptr_t address) {
    struct frame_rules rules;
    walk->restored = 0;
    if (!frame_rules_at(address, &rules))
        return RESTORER_HAS_UNWIND_TABLES ? 0 : step_out_of_restorer(walk, address);
    uintptr_t frame_address = follow(walk, rules.of[FRAME_ADDRESS], 0);
    struct registers caller = walk->registers;
    caller.values[STACK_REGISTER] = frame_address;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (rules.of[i].kind != RULE_UNCHANGED)
            caller.values[i] = follow(walk, rules.of[i], frame_address);
        walk->restored |= (uint64_t)(rules.of[i].kind == RULE_STORED) << i;
    }
    walk->registers = caller;
    uintptr_t next = registers_plain_address(caller.values[rules.return_register]);
    /* A return address may belong to the line after the call. */
    return frame_address != 0 && next != 0 ? next - !rules.is_signal_frame : 0;
}

static void collect(struct walk *walk, uintptr_t *frames, size_t most) {
    uintptr_t address = walk->registers.values[CODE_REGISTER];
    for (size_t steps = 0, count = 0; address != 0 && steps < MOST_STEPS; steps++) {
        if (!span_holds(walk->left_out, address)) frames[count++] = address;
        if (count == most) return;
        address = step_out(walk, address);
    }
}

static NOINLINE void capture(struct trace *trace) {
    struct walk walk = {.left_out = own_code()};
    uintptr_t own_page = align_down((uintptr_t)&walk, PAGE_BYTES);
    walk.readable = (struct span){own_page, own_page + PAGE_BYTES};
    registers_capture(&walk.registers);
    collect(&walk, trace->frames, TRACE_FRAMES);
}

/* A walk leaves copies of the program's registers, which would pin blocks. */
static NOINLINE void scrub_walk(void) {
    char area[16 * sizeof(struct registers)];
    explicit_bzero(area, sizeof area);
}

void unwind_capture(struct trace *trace) {
    *trace = (struct trace){0};
    capture(trace);
    scrub_walk();
}

void unwind_from(const struct registers *registers, struct backtrace *backtrace) {
    collect(&(struct walk){.registers = *registers}, backtrace->frames, BACKTRACE_FRAMES);
}

static NOINLINE void visit_callers(uintptr_t readable_end, frame_visitor *visit, void *context) {
    struct walk walk = {0};
    registers_capture(&walk.registers);
    walk.readable = (struct span){walk.registers.values[STACK_REGISTER], readable_end};
    uintptr_t address = walk.registers.values[CODE_REGISTER];
    for (size_t steps = 0; address != 0 && steps < MOST_STEPS; steps++) {
        struct unwound_frame frame = {address, .registers = walk.registers};
        address = frame_index_needs_lock(address) ? 0 : step_out(&walk, address);
        frame.own_registers = address != 0 ? walk.restored : 0;
        if (!visit(&frame, context)) return;
    }
}

void unwind_visit(uintptr_t readable_end, frame_visitor *visit, void *context) {
    visit_callers(readable_end, visit, context);
    scrub_walk();
}
