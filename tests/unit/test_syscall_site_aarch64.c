/* Runs each piece of code, takes the frame that a signal would see after its call, and checks that
 * the first argument is worked out rightly or not at all. */
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

#include "arch/signal_frame.h"
#include "arch/syscall_site.h"
#include "elf/frame_rules.h"
#include "unit.h"

/* The call is getpid, which ignores x0 and overwrites it. The trap then gives a real frame. */
#define SITE(name, lead, after)                                                                    \
    __asm__(".pushsection .text\n .p2align 2\n .globl " #name "\n" #name ": .cfi_startproc\n"      \
            "bti c\n sub sp, sp, 32\n mov x8, 172\n b 8f\n 8:\n" lead                              \
            "\n 7: svc 0\n 9: udf 0\n" after "\n .cfi_endproc\n 5: b 7b\n .popsection");           \
    void name(long value)

SITE(from_saved_register, "mov x19, x0\n bl 6f\n mov x0, x19\n mov x1, 3", "6: ret");
SITE(from_sign_extension, "mov w20, w0\n sxtw x0, w20\n cmp x1, 0", "");
SITE(from_lower_half, "mov x21, x0\n mov w0, w21", "");
SITE(from_earlier_copy, "mov x9, x0\n mov x1, 1\n ldr x2, [sp]", "");
SITE(through_two_copies, "mov x22, x0\n mov x1, x22\n mov x0, x1\n mov x1, 0", "");
SITE(from_constant, "mov x0, 77\n stp x1, x2, [sp]", "");
SITE(from_negative_constant, "mov w0, -100", "");
SITE(from_zero, "mov x0, xzr", "");
SITE(from_sum, "mov x23, x0\n add x0, x23, 40", "");
SITE(from_stack_slot, "str x0, [sp, 8]\n ldr x0, [sp, 8]\n ldr q0, [sp]", "");
SITE(from_stack_pair, "stp wzr, w0, [sp, 8]\n ldp w1, w0, [sp, 8]\n sxtw x0, w0", "");
SITE(past_a_branch_away, "mov x19, x0\n mov x0, x19\n cbz x8, 6f", "6: udf 1");
SITE(from_a_ring, "mov x8, 426\n str w0, [sp, 12]\n mov x7, sp\n ldr w0, [x7, 12]\n ldrsw x5, [x7]",
     "");

SITE(passed_straight_in, "mov x1, 0", "");
SITE(overwritten_source, "mov x2, x0\n b 6f\n 6: mov x0, x2\n mov x2, 5", "");
SITE(only_half_copied, "mov w9, w0", "");
SITE(computed, "mov x19, x0\n lsl x0, x19, 1", "");
SITE(overwritten_slot, "str x0, [sp]\n ldr x0, [sp]\n str xzr, [sp]", "");
SITE(from_other_memory, "str x0, [sp]\n mov x9, sp\n ldr x0, [x9]", "");
SITE(source_stepped_by_a_load, "mov x9, sp\n mov x0, x9\n ldr x1, [x9], 8", "");
SITE(entered_from_before, "cbnz x0, 7f\n mov x0, 1", "");
SITE(entered_from_after, "b 6f\n mov x0, 1", "6: b 7b");
SITE(entered_from_afar, "b 6f\n mov x0, 1", ".fill 4000, 4, 0\n 6: b 7b");
SITE(entered_from_a_cold_part, "cbnz x0, 5f\n mov x0, 1", "");
SITE(entered_through_a_table, "cbnz x8, 6f\n br x9\n 6: mov x0, 1", "");
SITE(skipped_altogether, "cbnz x0, 9f\n mov x0, 1", "");
SITE(skipped_after_a_return, "bl 6f\n cbnz x0, 9f", "6: ret");

static sigjmp_buf way_back;
static bool is_known, follows_call;
static long argument, number;

static bool never_faults(uintptr_t page) {
    (void)page;
    return false;
}

static void examine(int signal_number, siginfo_t *information, void *frame) {
    (void)signal_number, (void)information;
    struct span function = frame_rules_function(frame_code_address(frame));
    is_known = syscall_site_first_argument(frame, function, never_faults, &argument);
    follows_call = frame_follows_syscall(frame, never_faults);
    number = syscall_site_number(frame, (struct span){0}, never_faults);
    siglongjmp(way_back, 1);
}

static const long passed = 0x12345678fedcba98;

static bool finds_argument(void (*site)(long value)) {
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = examine, .sa_flags = SA_SIGINFO}, NULL);
    number = 0;
    if (sigsetjmp(way_back, true) == 0) site(passed);
    assert_int_equal(number, site == from_a_ring ? SYS_io_uring_enter : SYS_getpid);
    return is_known;
}

#define CHECK_FOUND(site, expected)                                                                \
    assert_true(finds_argument(site));                                                             \
    assert_int_equal(argument, expected)

TEST(an_argument_that_survives_is_found) {
    CHECK_FOUND(from_saved_register, passed);
    CHECK_FOUND(from_sign_extension, (int32_t)passed);
    CHECK_FOUND(from_lower_half, (uint32_t)passed);
    CHECK_FOUND(from_earlier_copy, passed);
    CHECK_FOUND(through_two_copies, passed);
    CHECK_FOUND(from_constant, 77);
    CHECK_FOUND(from_negative_constant, (uint32_t)-100);
    CHECK_FOUND(from_zero, 0);
    CHECK_FOUND(from_sum, passed + 40);
    CHECK_FOUND(from_stack_slot, passed);
    CHECK_FOUND(from_stack_pair, (int32_t)passed);
    CHECK_FOUND(past_a_branch_away, passed);
    CHECK_FOUND(from_a_ring, (uint32_t)passed);
}

TEST(an_argument_that_is_lost_is_not_guessed) {
    assert_false(finds_argument(passed_straight_in));
    assert_false(finds_argument(overwritten_source));
    assert_false(finds_argument(only_half_copied));
    assert_false(finds_argument(computed));
    assert_false(finds_argument(overwritten_slot));
    assert_false(finds_argument(from_other_memory));
    assert_false(finds_argument(source_stepped_by_a_load));
}

TEST(code_that_the_thread_may_have_skipped_is_not_believed) {
    assert_false(finds_argument(entered_from_before));
    assert_false(finds_argument(entered_from_after));
    assert_false(finds_argument(entered_from_afar));
    assert_false(finds_argument(entered_from_a_cold_part));
    assert_false(finds_argument(entered_through_a_table));
    assert_false(finds_argument(skipped_altogether));
}

TEST(a_call_that_a_branch_has_just_passed_is_no_call) {
    finds_argument(from_saved_register);
    assert_true(follows_call);
    finds_argument(skipped_after_a_return);
    assert_false(follows_call);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_argument_that_survives_is_found),
        cmocka_unit_test(an_argument_that_is_lost_is_not_guessed),
        cmocka_unit_test(code_that_the_thread_may_have_skipped_is_not_believed),
        cmocka_unit_test(a_call_that_a_branch_has_just_passed_is_no_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
