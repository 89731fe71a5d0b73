#include "os/filter.h"

#include <string.h>

struct registers {
    uint32_t accumulator, index, scratch[BPF_MEMWORDS];
};

static bool load(const struct registers *registers, struct sock_filter step,
                 const struct seccomp_data *call, uint32_t *value) {
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        if (step.k > sizeof *call - sizeof *value) return false;
        memcpy(value, (const char *)call + step.k, sizeof *value);
        return true;
    case BPF_MEM:
        if (step.k >= BPF_MEMWORDS) return false;
        *value = registers->scratch[step.k];
        return true;
    case BPF_IMM:
        *value = step.k;
        return true;
    case BPF_LEN:
        *value = sizeof *call;
        return true;
    default:
        return false;
    }
}

static bool calculate(uint32_t *value, unsigned operation, uint32_t operand) {
    const uint32_t shift_mask = 31;
    /* clang-format off */
    switch (operation) {
    case BPF_ADD: *value += operand; return true;
    case BPF_SUB: *value -= operand; return true;
    case BPF_MUL: *value *= operand; return true;
    case BPF_DIV: if (operand != 0) *value /= operand; return operand != 0;
    case BPF_AND: *value &= operand; return true;
    case BPF_OR:  *value |= operand; return true;
    case BPF_XOR: *value ^= operand; return true;
    case BPF_LSH: *value <<= operand & shift_mask; return true;
    case BPF_RSH: *value >>= operand & shift_mask; return true;
    case BPF_NEG: *value = -*value; return true;
    default: return false;
    }
    /* clang-format on */
}

static size_t jump_distance(struct sock_filter step, uint32_t value, uint32_t operand) {
    /* clang-format off */
    switch (BPF_OP(step.code)) {
    case BPF_JA:  return step.k;
    case BPF_JEQ: return value == operand ? step.jt : step.jf;
    case BPF_JGT: return value > operand ? step.jt : step.jf;
    case BPF_JGE: return value >= operand ? step.jt : step.jf;
    default:      return value & operand ? step.jt : step.jf;
    }
    /* clang-format on */
}

uint32_t filter_run(const struct sock_filter *program, size_t length,
                    const struct seccomp_data *call) {
    struct registers registers = {0};
    bool valid = true;
    for (size_t position = 0; valid && position < length; position++) {
        struct sock_filter step = program[position];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? registers.index : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            valid = load(&registers, step, call, &registers.accumulator);
            break;
        case BPF_LDX:
            valid = load(&registers, step, call, &registers.index);
            break;
        case BPF_ST:
        case BPF_STX:
            valid = step.k < BPF_MEMWORDS;
            if (valid)
                registers.scratch[step.k] =
                    BPF_CLASS(step.code) == BPF_ST ? registers.accumulator : registers.index;
            break;
        case BPF_ALU:
            valid = calculate(&registers.accumulator, BPF_OP(step.code), operand);
            break;
        case BPF_JMP:
            position += jump_distance(step, registers.accumulator, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? registers.accumulator : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                registers.index = registers.accumulator;
            else
                registers.accumulator = registers.index;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}
