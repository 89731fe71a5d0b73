/* confined early|late RESTRICTION...: frees 600 MB under the restrictions, which are applied before
 * any sweep or after some. "exec" starts again, so that what went before is inherited unseen. */
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "call_filter.h"
#include "support.h"

enum { NOBODY = 65534 };

static void need_root(void) {
    if (geteuid() != 0) skip("needs root");
}

static void install_filter(const int *calls, uint32_t listed, uint32_t others, bool by_prctl) {
    struct sock_filter steps[MOST_FILTER_STEPS];
    struct sock_fprog filter = filter_calls(steps, calls, listed, others);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0
                   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

static void kill_on_threads_and_readers(void) {
    install_filter((int[]){SYS_clone, SYS_clone3, SYS_process_vm_readv, SYS_userfaultfd, END},
                   SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW, false);
}

static void kill_on_readers(void) {
    install_filter((int[]){SYS_process_vm_readv, END}, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW,
                   true);
}

/* As sshd's sandbox does. */
static void allow_only_memory_calls(void) {
    install_filter((int[]){SYS_mmap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_brk, SYS_write,
                           SYS_futex, SYS_getrusage, SYS_clock_gettime, SYS_exit_group, END},
                   SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, true);
}

/* What kernels before 5.9 lack. */
static void refuse_new_calls(void) {
    install_filter((int[]){SYS_ioctl, SYS_close_range, SYS_clone3, SYS_userfaultfd, END},
                   SECCOMP_RET_ERRNO | ENOSYS, SECCOMP_RET_ALLOW, true);
}

static void limit(int resource, rlim_t value) {
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void no_descriptors(void) {
    limit(RLIMIT_NOFILE, 0);
}

static void small_address_space(void) {
    limit(RLIMIT_AS, 256 * MIB);
}

static void small_data(void) {
    limit(RLIMIT_DATA, 256 * MIB);
}

static void become_nobody(void) {
    need_root();
    CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void no_threads(void) {
    limit(RLIMIT_NPROC, 0);
    if (geteuid() == 0) become_nobody();
}

static void empty_root(void) {
    need_root();
    CHECK(chroot(".") == 0);
}

static void new_pid_namespace(void) {
    if (unshare(CLONE_NEWPID) != 0) skip("cannot make a PID namespace");
}

static void lock_memory(void) {
    char *trial = map_anonymous(100 * MIB, MAP_PRIVATE);
    if (mlock2(trial, 100 * MIB, MLOCK_ONFAULT) != 0) skip("cannot lock that much memory");
    munmap(trial, 100 * MIB);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
}

static void forbid_reading_files(void) {
    struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_READ_FILE};
    long ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (ruleset < 0) skip("no Landlock");
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_landlock_restrict_self, ruleset, 0) == 0);
}

static volatile bool thread_has_allocated;

static void *sleep_for_ever(void *unused) {
    free(opaque(malloc(1)));
    thread_has_allocated = true;
    for (;;) pause();
    return unused;
}

static void add_thread(void) {
    thread_has_allocated = false;
    start_thread(sleep_for_ever, NULL);
    while (!thread_has_allocated) usleep(1000);
}

static void apply(const char *name) {
#define ROW(function)                                                                              \
    { #function, function }
    static const struct {
        const char *name;
        void (*apply)(void);
    } table[] = {ROW(kill_on_threads_and_readers),
                 ROW(kill_on_readers),
                 ROW(allow_only_memory_calls),
                 ROW(refuse_new_calls),
                 ROW(no_descriptors),
                 ROW(small_address_space),
                 ROW(small_data),
                 ROW(become_nobody),
                 ROW(no_threads),
                 ROW(empty_root),
                 ROW(new_pid_namespace),
                 ROW(lock_memory),
                 ROW(forbid_reading_files),
                 ROW(add_thread)};
    if (strcmp(name, "exec") == 0) execl("/proc/self/exe", "sandboxes", "confined", "early", NULL);
    size_t index = 0;
    for (; strcmp(table[index].name, name) != 0; index++)
        CHECK(index + 1 < sizeof table / sizeof *table);
    table[index].apply();
}

SCENARIO(confined) {
    if (strcmp(arguments[0], "late") == 0) churn(24 * MIB);
    for (char **name = arguments + 1; *name != NULL; name++) apply(*name);
    churn(600 * 1000 * 1000);
    for (int i = 0; i < 20; i++) {
        char *block = calloc(1, 8 * MIB);
        CHECK(block != NULL && is_filled(block, 0, 8 * MIB));
        memset(block, 1, 8 * MIB);
        errno = EXDEV;
        free(opaque(block));
        CHECK(errno == EXDEV);
    }
    CHECK(peak_resident_bytes() < 100 * 1000 * 1000);
    check_guarantee();
}

/* RESTRICTION */
SCENARIO(confined_and_idle) {
    apply(arguments[0]);
}

SCENARIO(address_space_is_reclaimed) {
    enum { COUNT = 150000 };
    static void *blocks[COUNT];
    small_address_space();
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < COUNT; i++) CHECK((blocks[i] = malloc(1000)) != NULL);
        for (int i = 0; i < COUNT; i++) free(blocks[i]);
        memset(blocks, 0, sizeof blocks);
        for (int i = 0; i < 3; i++) {
            CHECK((blocks[0] = malloc(150 * MIB)) != NULL);
            free(blocks[0]);
        }
    }
    CHECK(opaque(malloc(300 * MIB)) == NULL && errno == ENOMEM);
}

SCENARIO(single_threaded_calls) {
    churn(24 * MIB);
    if (unshare(CLONE_NEWUSER) != 0 && errno == EPERM) skip("cannot make a user namespace");
    CHECK(getuid() == NOBODY && unshare(CLONE_NEWNS) == 0);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    for (int i = 0; i < 30; i++) {
        churn(6 * MIB);
        CHECK(unshare(CLONE_THREAD | CLONE_SIGHAND | CLONE_VM) == 0);
        churn(6 * MIB);
        CHECK(setns(mounts, CLONE_NEWNS) == 0);
    }
}

static void read_rights(const char *thread, char *rights) {
    char line[256];
    snprintf(line, sizeof line, "/proc/self/task/%.20s/status", thread);
    FILE *status = fopen(line, "r");
    CHECK(status != NULL);
    for (*rights = '\0'; fgets(line, sizeof line, status) != NULL;)
        if ((strstr(line, "id:") == line + 1 && *line != 'P') || !strncmp(line, "Cap", 3) ||
            !strncmp(line, "NoNew", 5) || !strncmp(line, "Seccomp", 7))
            strcat(rights, line);
    fclose(status);
}

static void check_threads_have_our_rights(void) {
    char ours[1024], theirs[1024], own_id[16];
    churn(24 * MIB);
    snprintf(own_id, sizeof own_id, "%d", gettid());
    read_rights(own_id, ours);
    CHECK(!is_protected() || count_entries("/proc/self/task") > 1);
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads != NULL);
    for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
        if (entry->d_name[0] == '.') continue;
        read_rights(entry->d_name, theirs);
        CHECK(strcmp(ours, theirs) == 0);
    }
    closedir(threads);
}

SCENARIO(no_thread_keeps_privileges) {
    enum { CAPABILITY_VERSION = 0x20080522, SETGID_AND_SETUID = 0xc0, SYS_BOOT = 22 };
    need_root();
    check_threads_have_our_rights();
    CHECK(prctl(PR_CAPBSET_DROP, SYS_BOOT, 0, 0, 0) == 0);
    check_threads_have_our_rights();
    uint32_t header[] = {CAPABILITY_VERSION, 0}, sets[6] = {SETGID_AND_SETUID, SETGID_AND_SETUID};
    CHECK(syscall(SYS_capset, header, sets) == 0);
    check_threads_have_our_rights();
    CHECK(syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY) == 0);
    check_threads_have_our_rights();
    kill_on_readers();
    check_threads_have_our_rights();
    CHECK(setuid(NOBODY) == 0);
    check_threads_have_our_rights();
}

/* The second sweep comes just after a helper was created, and perhaps before that has run. */
SCENARIO(first_sweeps_without_proc) {
    empty_root();
    for (int trial = 0; trial < 40; trial++) {
        pid_t child = fork();
        if (child == 0) {
            memset(opaque(malloc(16 * MIB)), 1, 16 * MIB);
            CHECK(sweep() == 0);
            _exit(sweep() != 0);
        }
        check_child_succeeds(child);
    }
}

SCENARIO(strict_seccomp) {
    churn(24 * MIB);
    if (prctl(PR_GET_SECCOMP) > 0) skip("strict mode cannot follow a filter");
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    /* Only this thread ends: any of ours would keep the process alive. */
    syscall(SYS_exit, 0);
}
