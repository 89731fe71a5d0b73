#include "elf/unwind.h"

#include <string.h>

#include "elf/frame_rules.h"
#include "elf/own_code.h"
#include "proc/reader.h"

struct walk {
    struct registers registers;
    struct span readable; /* Neighbouring pages of the stack. */
    struct span left_out;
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

/* Returns an address inside the caller's instruction, or zero. */
static uintptr_t step_out(struct walk *walk, uintptr_t address) {
    struct frame_rules rules;
    if (!frame_rules_at(address, &rules)) return 0;
    uintptr_t frame_address = follow(walk, rules.of[FRAME_ADDRESS], 0);
    struct registers caller = walk->registers;
    caller.values[STACK_REGISTER] = frame_address;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (rules.of[i].kind != RULE_UNCHANGED)
            caller.values[i] = follow(walk, rules.of[i], frame_address);
    walk->registers = caller;
    uintptr_t next = registers_plain_address(caller.values[rules.return_register]);
    /* A return address may belong to the line after the call. */
    return frame_address != 0 && next != 0 ? next - !rules.is_signal_frame : 0;
}

static void collect(struct walk *walk, uintptr_t *frames, size_t most) {
    enum { MOST_STEPS = 64 };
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

uintptr_t unwind_first_outside(const struct registers *registers, struct span code,
                               struct span readable) {
    uintptr_t address = 0;
    collect(&(struct walk){*registers, readable, code}, &address, 1);
    return address;
}
