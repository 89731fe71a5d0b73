#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/sandbox.h"
#include "os/seen_filters.h"
#include "unit.h"

static bool permits(long number) {
    return sandbox_permits(number, (const long[SYSCALL_ARGUMENTS]){0});
}

static void obey_every_seen_filter(void) {
    assert_int_equal(os_call(SYS_getppid, 0), getppid());
    forbid(SYS_getppid);
    pretend_filter(SYS_getuid, SECCOMP_RET_TRAP);
    pretend_filter(SYS_getgid, SECCOMP_RET_LOG);
    assert_int_equal(os_call(SYS_getppid, 0), -EPERM);
    assert_int_equal(os_call(SYS_getuid, 0), -EPERM);
    assert_int_equal(os_call(SYS_getgid, 0), getgid());
}

TEST(a_call_that_any_filter_punishes_is_not_made) {
    in_child(obey_every_seen_filter);
}

static void judge_clone3(void) {
    pretend_filter(SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
    assert_true(sandbox_permits_threads());
    forbid(SYS_clone3);
    pretend_filter(SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
    assert_false(sandbox_permits_threads());
}

TEST(threads_survive_a_clone3_that_fails_but_not_one_that_kills) {
    in_child(judge_clone3);
}

static void meet_an_unseen_filter(void) {
    sandbox_survey();
    assert_false(sandbox_has_unseen_filter());
    struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}),
                     0);
    sandbox_survey();
    assert_true(sandbox_has_unseen_filter());
    assert_true(permits(SYS_mmap));
    assert_false(permits(SYS_process_vm_readv) || sandbox_permits_threads());
    sandbox_trust_unseen_filters();
    assert_true(permits(SYS_process_vm_readv) && sandbox_permits_threads());
}

TEST(an_unseen_filter_leaves_only_the_basic_calls_unless_trusted) {
    skip_without_a_kernel();
    if (started_under_filter) skip();
    in_child(meet_an_unseen_filter);
}

static void enter_strict_mode(void) {
    seen_filters_add(NULL, FILTER_BINDS_PROCESS);
    assert_true(permits(SYS_write));
    assert_false(permits(SYS_mmap) || permits(SYS_futex) || sandbox_permits_threads());
}

TEST(strict_mode_leaves_only_write) {
    in_child(enter_strict_mode);
}

static void forbid_everything_in_one_thread(void) {
    struct sock_filter punish = BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    assert_true(sandbox_permits_every_wake());
    os_remember_process_id();
    seen_filters_add(&(struct sock_fprog){1, &punish}, FILTER_BINDS_THREAD);
    assert_false(permits(SYS_getpid));
    assert_int_equal(os_process_id(), getpid());

    /* From here on, this stands for another thread. */
    seen_filters_inherit(NULL);
    assert_true(permits(SYS_getpid));
    assert_false(sandbox_permits_every_wake());
}

TEST(a_confined_thread_knows_its_process_and_is_not_relied_on_to_wake_others) {
    in_child(forbid_everything_in_one_thread);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_any_filter_punishes_is_not_made),
        cmocka_unit_test(threads_survive_a_clone3_that_fails_but_not_one_that_kills),
        cmocka_unit_test(an_unseen_filter_leaves_only_the_basic_calls_unless_trusted),
        cmocka_unit_test(strict_mode_leaves_only_write),
        cmocka_unit_test(a_confined_thread_knows_its_process_and_is_not_relied_on_to_wake_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
