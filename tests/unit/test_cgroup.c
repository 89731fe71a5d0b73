#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "proc/cgroup.h"
#include "unit.h"

/* Each test has a mount of its own in the scratch folder. */
static const struct cgroup_files *member_of(const char *mount_name, const char *lines) {
    static char membership[PATH_MAX], mount[PATH_MAX];
    static const struct cgroup_files files = {membership, mount};
    snprintf(membership, sizeof membership, "%s", write_file("membership", lines));
    snprintf(mount, sizeof mount, "%s/%s", scratch_folder(), mount_name);
    return &files;
}

TEST(the_tightest_quota_among_the_ancestors_wins_rounded_up) {
    write_file("cpu2/cpu.max", "800000 100000\n");
    write_file("cpu2/a/cpu.max", "250000 100000\n");
    write_file("cpu2/a/b/cpu.max", "max 100000\n");
    write_file("cpu2/a/b/c:d/cpu.max", "1000 100000\n");
    assert_int_equal(cgroup_cpu_quota(member_of("cpu2", "0::/\n")), 8);
    assert_int_equal(cgroup_cpu_quota(member_of("cpu2", "0::/a/b\n")), 3);
    assert_int_equal(cgroup_cpu_quota(member_of("cpu2", "0::/a/b/c:d\n")), 1);
    /* A container sees its own group as the mount's root, under the host's name for it. */
    assert_int_equal(cgroup_cpu_quota(member_of("cpu2", "0::/not/mounted\n")), 8);
}

TEST(version_1_quotas_come_from_the_cpu_controller) {
    write_file("cpu1/cpu/cpu.cfs_quota_us", "-1\n");
    write_file("cpu1/cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu1/cpu/a/cpu.cfs_quota_us", "200000\n");
    write_file("cpu1/cpu/a/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_cpu_quota(member_of("cpu1", "4:cpuacct,cpu:/a\n0::/\n")), 2);
    assert_int_equal(cgroup_cpu_quota(member_of("cpu1", "5:cpuset:/a\n4:cpu:/\n")), SIZE_MAX);
}

TEST(headroom_counts_idle_cache_as_free) {
    write_file("memory2/a/memory.max", "1000\n");
    write_file("memory2/a/memory.high", "max\n");
    write_file("memory2/a/memory.current", "700\n");
    write_file("memory2/a/memory.stat", "active_file 9\ninactive_file 100\n");
    const struct cgroup_files *files = member_of("memory2", "0::/a\n");
    assert_int_equal(cgroup_memory_headroom(files), 400);
    write_file("memory2/a/memory.high", "900\n");
    assert_int_equal(cgroup_memory_headroom(files), 300);
    write_file("memory2/a/memory.current", "5000\n");
    assert_int_equal(cgroup_memory_headroom(files), 0);
    write_file("memory2/a/memory.current", "50\n");
    assert_int_equal(cgroup_memory_headroom(files), 900);
}

TEST(version_1_writes_no_limit_as_a_huge_number) {
    write_file("memory1/memory/memory.limit_in_bytes", "9223372036854771712\n");
    write_file("memory1/memory/a/memory.limit_in_bytes", "1000\n");
    write_file("memory1/memory/a/memory.usage_in_bytes", "700\n");
    write_file("memory1/memory/a/memory.stat", "inactive_file 1\ntotal_inactive_file 200\n");
    assert_int_equal(cgroup_memory_headroom(member_of("memory1", "3:memory:/\n")), SIZE_MAX);
    assert_int_equal(cgroup_memory_headroom(member_of("memory1", "3:memory:/a\n")), 500);
}

TEST(nonsense_means_no_limit) {
    char overlong[3000] = "0::/";
    memset(overlong + 4, 'x', sizeof overlong - 5);
    write_file("odd/a/cpu.max", "100000 0\n");
    write_file("odd/a/memory.max", "lots\n");
    const char *const memberships[] = {"", "no colon\n", "0:\n", "0::\n", "0::/a\n", overlong};
    for (size_t i = 0; i < COUNT_OF(memberships); i++) {
        assert_int_equal(cgroup_cpu_quota(member_of("odd", memberships[i])), SIZE_MAX);
        assert_int_equal(cgroup_memory_headroom(member_of("odd", memberships[i])), SIZE_MAX);
    }
    assert_int_equal(cgroup_cpu_quota(&(struct cgroup_files){"/no/such/file", "/"}), SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_among_the_ancestors_wins_rounded_up),
        cmocka_unit_test(version_1_quotas_come_from_the_cpu_controller),
        cmocka_unit_test(headroom_counts_idle_cache_as_free),
        cmocka_unit_test(version_1_writes_no_limit_as_a_huge_number),
        cmocka_unit_test(nonsense_means_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
