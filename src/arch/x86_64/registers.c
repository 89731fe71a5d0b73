#include "arch/registers.h"

#include <sys/user.h>

#define IN_CORE(name) (offsetof(struct user_regs_struct, name) / sizeof(elf_greg_t))
#define ROW(name, in_context) #name, in_context, IN_CORE(name)

static const struct {
    char name[4];
    uint8_t in_context, in_core;
} table[REGISTER_COUNT] = {
    {ROW(rax, REG_RAX)}, {ROW(rdx, REG_RDX)}, {ROW(rcx, REG_RCX)}, {ROW(rbx, REG_RBX)},
    {ROW(rsi, REG_RSI)}, {ROW(rdi, REG_RDI)}, {ROW(rbp, REG_RBP)}, {ROW(rsp, REG_RSP)},
    {ROW(r8, REG_R8)},   {ROW(r9, REG_R9)},   {ROW(r10, REG_R10)}, {ROW(r11, REG_R11)},
    {ROW(r12, REG_R12)}, {ROW(r13, REG_R13)}, {ROW(r14, REG_R14)}, {ROW(r15, REG_R15)},
    {ROW(rip, REG_RIP)},
};

const char *register_name(size_t number) {
    return table[number].name;
}

static struct registers registers_of_machine(const mcontext_t *machine) {
    struct registers registers;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.values[i] = machine->gregs[table[i].in_context];
    return registers;
}

struct registers registers_of_context(const ucontext_t *context) {
    return registers_of_machine(&context->uc_mcontext);
}

bool context_is_at_bad_instruction(const ucontext_t *context) {
    enum { STACK_FAULT = 12, PROTECTION_FAULT = 13 };
    greg_t trap = context->uc_mcontext.gregs[REG_TRAPNO];
    return trap == STACK_FAULT || trap == PROTECTION_FAULT;
}

struct registers registers_of_core(const struct elf_prstatus *status) {
    struct registers registers;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.values[i] = status->pr_reg[table[i].in_core];
    return registers;
}

uintptr_t thread_pointer_of_core(const struct elf_prstatus *status) {
    return status->pr_reg[IN_CORE(fs_base)];
}

void registers_undo_call(struct registers *registers, uintptr_t top_word) {
    registers->values[CODE_REGISTER] = top_word - 1;
    registers->values[STACK_REGISTER] += sizeof top_word;
}

bool saved_signal_returns_to(const struct saved_signal *copy, uintptr_t code,
                             bool (*read)(uintptr_t address, void *buffer, size_t length)) {
    (void)read;
    return copy->restorer - code <= 1;
}

/* The floating-point state follows the frame, after at most some padding. */
bool saved_signal_parse(const struct saved_signal *copy, uintptr_t address,
                        struct interrupted_code *code) {
    enum { MOST_PADDING = 128, PAGE_FAULT = 14 };
    const greg_t *values = copy->machine.gregs;
    *code = (struct interrupted_code){registers_of_machine(&copy->machine),
                                      values[REG_TRAPNO] == PAGE_FAULT, values[REG_CR2]};
    return copy->link == 0 &&
           (uintptr_t)copy->machine.fpregs - (address + sizeof *copy) < MOST_PADDING;
}
