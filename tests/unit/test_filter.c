#include <linux/audit.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "os/filter.h"
#include "os/syscall.h"
#include "unit.h"

enum { PROGRAMS = 400, CALLS = 8, BODY_STEPS = 40, ERROR_BITS = 11 };

static struct sock_filter program[128];
static size_t length;
static struct seccomp_data calls[CALLS];

static void emit(unsigned code, uint32_t constant) {
    program[length++] = (struct sock_filter)BPF_STMT(code, constant);
}

/* Mostly small, so that comparisons go both ways. */
static uint32_t random_constant(void) {
    return random_below(2) ? random_below(4) : (uint32_t)random_word();
}

static void emit_calculation(void) {
    static const unsigned operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
                                          BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH, BPF_NEG};
    unsigned operation = operations[random_below(COUNT_OF(operations))];
    uint32_t constant = random_constant();
    /* The kernel refuses these constants, though not the same values in the index register. */
    if (operation == BPF_LSH || operation == BPF_RSH) constant %= 32;
    if (operation == BPF_DIV && constant == 0) constant = 1;
    emit(BPF_ALU | operation | (operation != BPF_NEG && random_below(2) ? BPF_X : BPF_K), constant);
}

static void emit_jump(size_t steps_left) {
    static const unsigned tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    size_t reach = smaller(steps_left, 3) + 1;
    if (random_below(5) == 0) {
        emit(BPF_JMP | BPF_JA, random_below(reach));
        return;
    }
    unsigned test = tests[random_below(COUNT_OF(tests))];
    emit(BPF_JMP | test | (random_below(2) ? BPF_X : BPF_K), random_constant());
    program[length - 1].jt = random_below(reach);
    program[length - 1].jf = random_below(reach);
}

static void emit_move(void) {
    /* Any word but the instruction pointer's two. */
    uint32_t word = random_below(sizeof calls[0] / 4 - 2),
             offset = 4 * (word < 2 ? word : word + 2);
    uint32_t slot = random_below(BPF_MEMWORDS), constant = random_constant();
    const uint32_t moves[][2] = {{BPF_LD | BPF_ABS, offset},
                                 {BPF_LD | BPF_ABS, offset},
                                 {BPF_LD | BPF_LEN, 0},
                                 {BPF_LDX | BPF_LEN, 0},
                                 {BPF_LD | BPF_MEM, slot},
                                 {BPF_LDX | BPF_MEM, slot},
                                 {BPF_LD | BPF_IMM, constant},
                                 {BPF_LDX | BPF_IMM, constant},
                                 {BPF_ST, slot},
                                 {BPF_STX, slot},
                                 {BPF_MISC | BPF_TAX, 0},
                                 {BPF_MISC | BPF_TXA, 0}};
    const uint32_t *move = moves[random_below(COUNT_OF(moves))];
    emit(move[0], move[1]);
}

/* Lets everything through but getppid, which it fails with a digest of the accumulator. */
static void generate(void) {
    length = 0;
    emit(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr));
    program[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0);
    emit(BPF_RET, SECCOMP_RET_ALLOW);
    for (uint32_t slot = 0; slot < BPF_MEMWORDS; slot++) {
        emit(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args) + 4 * (slot % 12));
        emit(BPF_ST, slot);
    }
    for (size_t left = 1 + random_below(BODY_STEPS); left-- > 0;) {
        uint64_t kind = random_below(4);
        kind == 0 ? emit_move() : kind == 1 ? emit_jump(left) : emit_calculation();
    }
    emit(BPF_ALU | BPF_MUL, 0x9e3779b1);
    emit(BPF_ALU | BPF_RSH, 32 - ERROR_BITS);
    emit(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO);
    emit(BPF_RET | BPF_A, 0);

    for (size_t i = 0; i < CALLS; i++) {
        calls[i] = (struct seccomp_data){.nr = SYS_getppid, .arch = SYSCALL_AUDIT_ARCH};
        for (size_t argument = 0; argument < SYSCALL_ARGUMENTS; argument++) {
            uint64_t high = random_constant();
            calls[i].args[argument] = high << 32 | random_constant();
        }
    }
}

static bool kills(size_t call) {
    return filter_run(program, length, &calls[call]) == SECCOMP_RET_KILL_PROCESS;
}

static void make_calls(bool fatal_ones) {
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}), 0);
    for (size_t i = 0; i < CALLS; i++) {
        if (kills(i) != fatal_ones) continue;
        long arguments[SYSCALL_ARGUMENTS];
        memcpy(arguments, calls[i].args, sizeof arguments);
        assert_int_equal(SECCOMP_RET_ERRNO | -os_syscall_unchecked(SYS_getppid, arguments),
                         filter_run(program, length, &calls[i]));
    }
}

static void make_harmless_calls(void) {
    make_calls(false);
}

static void make_a_fatal_call(void) {
    make_calls(true);
}

TEST(random_programs_get_the_kernels_verdict) {
    skip_without_a_kernel();
    int fatal_programs = 0;
    for (int trial = 0; trial < PROGRAMS; trial++) {
        generate();
        in_child(make_harmless_calls);
        bool divides_by_zero = false;
        for (size_t i = 0; i < CALLS; i++) divides_by_zero |= kills(i);
        if (!divides_by_zero) continue;
        fatal_programs++;
        assert_int_equal(WTERMSIG(status_of_child(make_a_fatal_call)), SIGSYS);
    }
    assert_in_range(fatal_programs, 1, PROGRAMS / 2);
}

TEST(a_malformed_program_kills) {
    const uint32_t faults[][2] = {{BPF_LD | BPF_ABS, sizeof calls[0]},
                                  {BPF_LD | BPF_ABS, UINT32_MAX},
                                  {BPF_LD | BPF_IND, 0},
                                  {BPF_LD | BPF_MEM, BPF_MEMWORDS},
                                  {BPF_ST, BPF_MEMWORDS},
                                  {BPF_ALU | BPF_DIV, 0},
                                  {BPF_JMP | BPF_JA, 1},
                                  {BPF_JMP | BPF_JA, UINT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        length = 0;
        emit(faults[i][0], faults[i][1]);
        emit(BPF_RET, SECCOMP_RET_ALLOW);
        assert_true(kills(0));
        assert_int_equal(filter_run(program + 1, 1, &calls[0]), SECCOMP_RET_ALLOW);
    }
    length = 0;
    assert_true(kills(0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_get_the_kernels_verdict),
        cmocka_unit_test(a_malformed_program_kills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
