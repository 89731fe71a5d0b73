#include "arch/registers.h"

#include <string.h>

const char *register_name(size_t number) {
    static const char names[REGISTER_COUNT][4] = {
        "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc"};
    return names[number];
}

struct registers registers_of_context(const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    struct registers registers = {{[STACK_REGISTER] = machine->sp, machine->pc}};
    memcpy(registers.values, machine->regs, sizeof machine->regs);
    return registers;
}

/* Every fault of an instruction has a code of its own. */
bool context_is_at_bad_instruction(const ucontext_t *context) {
    (void)context;
    return false;
}

struct registers registers_of_core(const struct elf_prstatus *status) {
    struct registers registers;
    memcpy(registers.values, status->pr_reg, sizeof registers.values);
    return registers;
}

uintptr_t thread_pointer_of_core(const struct elf_prstatus *status) {
    (void)status;
    return 0;
}

void registers_undo_call(struct registers *registers, uintptr_t top_word) {
    (void)top_word;
    registers->values[CODE_REGISTER] =
        registers_plain_address(registers->values[LINK_REGISTER]) - 1;
}

/* The frame does not name the code that ends it. Any such code starts by loading the call's number.
 */
bool saved_signal_returns_to(const struct saved_signal *copy, uintptr_t code,
                             bool (*read)(uintptr_t address, void *buffer, size_t length)) {
    const uint32_t load_sigreturn_number = 0xd2801168;
    uint32_t instruction;
    (void)copy;
    return read(align_up(code, sizeof instruction), &instruction, sizeof instruction) &&
           instruction == load_sigreturn_number;
}

bool saved_signal_parse(const struct saved_signal *copy, uintptr_t address,
                        struct interrupted_code *code) {
    enum { CLASS_SHIFT = 26, CLASSES = 64, BAD_FETCH = 0x20, BAD_ACCESS = 0x24 };
    uint64_t class = (copy->records[0].value >> CLASS_SHIFT) % CLASSES;
    (void)address;
    *code = (struct interrupted_code){copy->registers,
                                      copy->records[0].magic == ESR_MAGIC &&
                                          (class == BAD_FETCH || class == BAD_ACCESS),
                                      copy->fault_address};
    return copy->flags == 0 && copy->link == 0 && copy->vectors.head.magic == FPSIMD_MAGIC &&
           copy->vectors.head.size == sizeof copy->vectors;
}
