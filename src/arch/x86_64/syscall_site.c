/* Looks for an instruction that loads rax, followed only by ones that leave it alone. Any code that
 * is not understood gives no number. */
#include "arch/syscall_site.h"

#include <string.h>

#include "arch/machine.h"

enum { SYSCALL_BYTES = 2, CALL_BYTES = 5, LONGEST_LEAD_BYTES = 40 };
enum { REX = 0x40, REX_B = 1, REX_R = 4, REX_W = 8 };
enum { XOR = 0x31, EXTEND = 0x63, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, LOAD_CONSTANT = 0xb8 };
enum { RETURN = 0xc3, CALL = 0xe8 };

/* By their numbers in instructions. */
static const uint8_t registers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                    REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15};

/* `named` and `operand` are the registers of the ModRM byte. */
struct instruction {
    const uint8_t *end;
    uint8_t opcode, named, operand;
    bool has_memory_operand;
};

static bool is_rex(uint8_t byte) {
    return (byte & 0xf0) == REX;
}

static int32_t constant_before(const uint8_t *end) {
    int32_t constant;
    memcpy(&constant, end - sizeof constant, sizeof constant);
    return constant;
}

/* Reads up to four bytes. Returns false for any opcode but the few that set up arguments. */
static bool decode(const uint8_t *code, struct instruction *found) {
    enum { INDIRECT, WITH_BYTE, WITH_WORD, DIRECT, HAS_INDEX = 4, NO_BASE = 5 };
    uint8_t rex = is_rex(*code) ? *code++ : 0, opcode = *code++, high = rex & REX_B ? 8 : 0;
    if ((opcode & ~7) == LOAD_CONSTANT && !(rex & REX_W)) {
        *found = (struct instruction){code + sizeof(int32_t), LOAD_CONSTANT,
                                      .operand = high | (opcode & 7)};
        return true;
    }
    if (opcode != XOR && opcode != EXTEND && opcode != STORE && opcode != LOAD && opcode != LEA)
        return false;
    uint8_t form = *code >> 6, named = *code >> 3 & 7, operand = *code++ & 7, base = operand;
    if (form != DIRECT && operand == HAS_INDEX) base = *code++ & 7;
    if (form == WITH_BYTE) code++;
    if (form == WITH_WORD || (form == INDIRECT && base == NO_BASE)) code += sizeof(int32_t);
    *found = (struct instruction){code, opcode, (rex & REX_R ? 8 : 0) | named, high | operand,
                                  form != DIRECT};
    return true;
}

static bool writes_rax(const struct instruction *instruction) {
    uint8_t opcode = instruction->opcode;
    if (opcode == EXTEND || opcode == LOAD || opcode == LEA) return instruction->named == 0;
    return !instruction->has_memory_operand && instruction->operand == 0;
}

static bool keeps_rax(const uint8_t *code, const uint8_t *end) {
    for (struct instruction next; code < end; code = next.end)
        if (!decode(code, &next) || writes_rax(&next)) return false;
    return code == end;
}

struct site {
    const greg_t *values;
    const uint8_t *call; /* The syscall instruction. */
    struct span libc;
    bool (*would_fault)(uintptr_t page);
};

static bool is_readable(const struct site *site, uintptr_t start, uintptr_t last) {
    return !site->would_fault(align_down(start, PAGE_BYTES)) &&
           (start / PAGE_BYTES == last / PAGE_BYTES ||
            !site->would_fault(align_down(last, PAGE_BYTES)));
}

/* Since glibc 2.41 every cancellation point goes through one stub. The function that calls the stub
 * got the number as its seventh argument, which lies just above its own return address. */
static long number_above_stub(const struct site *site) {
    enum { MOST_FRAME_WORDS = 16, MOST_FUNCTION_BYTES = 512 };
    const uintptr_t *stack = (const uintptr_t *)site->values[REG_RSP];
    for (size_t i = 1; i < MOST_FRAME_WORDS && span_holds(site->libc, stack[0]); i++) {
        const uint8_t *after_call = (const uint8_t *)stack[i];
        if (!span_holds(site->libc, stack[i]) ||
            !is_readable(site, stack[i] - CALL_BYTES, stack[i]) || after_call[-CALL_BYTES] != CALL)
            continue;
        if (stack[0] - (stack[i] + constant_before(after_call)) < MOST_FUNCTION_BYTES)
            return (long)stack[i + 1];
    }
    return UNKNOWN_SYSCALL;
}

static long number_loaded_by(const struct site *site, const struct instruction *load) {
    bool is_last = load->end == site->call, is_copy = load->opcode == STORE;
    unsigned source = registers[load->named];
    if (load->opcode == LOAD_CONSTANT) return constant_before(load->end);
    if (load->opcode == XOR) return load->named == 0 ? 0 : UNKNOWN_SYSCALL;
    /* The call itself overwrites these three. */
    if (is_copy && is_last && source != REG_RAX && source != REG_RCX && source != REG_R11)
        return (int)site->values[source];
    if (!span_holds(site->libc, (uintptr_t)site->call)) return UNKNOWN_SYSCALL;
    if (is_copy && source == REG_RSI && site->call[SYSCALL_BYTES] == RETURN)
        return number_above_stub(site);
    /* `mov offset(%rsp), %rax`, which takes the stub's place while cancellation is disabled. */
    if (is_last && memcmp(load->end - 5, "\x48\x8b\x44\x24", 4) == 0)
        return *(const long *)(site->values[REG_RSP] + (int8_t)load->end[-1]);
    return UNKNOWN_SYSCALL;
}

/* Whether the byte before may be a prefix, with which the instruction would not write rax or would
 * read another register. */
static bool is_ambiguous(const uint8_t *code) {
    if (*code == LOAD_CONSTANT) return code[-1] == (REX | REX_B);
    if (*code == XOR) return is_rex(code[-1]) && (code[-1] & (REX_B | REX_R)) == (REX_B | REX_R);
    return !is_rex(*code) && is_rex(code[-1]);
}

long syscall_site_number(const ucontext_t *frame, struct span libc,
                         bool (*would_fault)(uintptr_t page)) {
    const greg_t *values = frame->uc_mcontext.gregs;
    const uintptr_t next = values[REG_RIP];
    const struct site site = {values, (const uint8_t *)next - SYSCALL_BYTES, libc, would_fault};
    if (!is_readable(&site, next - SYSCALL_BYTES - LONGEST_LEAD_BYTES, next) ||
        memcmp(site.call, "\x0f\x05", SYSCALL_BYTES) != 0)
        return UNKNOWN_SYSCALL;
    for (const uint8_t *code = site.call - 1; code > site.call - LONGEST_LEAD_BYTES; code--) {
        struct instruction load;
        if (!is_ambiguous(code) && decode(code, &load) && writes_rax(&load) &&
            keeps_rax(load.end, site.call))
            return number_loaded_by(&site, &load);
    }
    return UNKNOWN_SYSCALL;
}

bool syscall_site_first_argument(const ucontext_t *frame, struct span function,
                                 bool (*would_fault)(uintptr_t page), long *argument) {
    (void)function, (void)would_fault;
    *argument = frame->uc_mcontext.gregs[REG_RDI];
    return true;
}
