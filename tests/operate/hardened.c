/* A process that is confined before it has ever swept. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>

#include "../preload/call_filter.h"
#include "../preload/support.h"

enum { NOBODY = 65534 };

static void forbid(const int *calls, uint32_t action) {
    struct sock_filter steps[MOST_FILTER_STEPS];
    struct sock_fprog filter = filter_calls(steps, calls, action, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

/* kill|refuse PROGRAM [ARGUMENT]...: starts it as systemd does under SystemCallFilter=. */
SCENARIO(exec) {
    bool kills = strcmp(arguments[0], "kill") == 0;
    forbid((int[]){SYS_socket, SYS_process_vm_readv, SYS_mincore, END},
           kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM);
    CHECK(execvp(arguments[1], arguments + 1) == 0);
}

SCENARIO(nothing) {}

static void *do_nothing(void *unused) {
    return unused;
}

static int do_nothing_in_c11(void *unused) {
    return unused != NULL;
}

SCENARIO(posix_thread) {
    join_thread(start_thread(do_nothing, NULL));
}

SCENARIO(c11_thread) {
    thrd_t thread;
    CHECK(thrd_create(&thread, do_nothing_in_c11, NULL) == thrd_success);
    CHECK(thrd_join(thread, NULL) == thrd_success);
}

static void *forbid_nearly_all(void *unused) {
    forbid((int[]){SYS_openat, SYS_clone, SYS_clone3, SYS_process_vm_readv, END},
           SECCOMP_RET_KILL_PROCESS);
    CHECK(setfsgid(getgid()) >= 0);
    return unused;
}

SCENARIO(filter) {
    forbid_nearly_all(NULL);
}

SCENARIO(filter_in_thread) {
    join_thread(start_thread(forbid_nearly_all, NULL));
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
SCENARIO(confined_vfork_child) {
    pid_t child = vfork();
    if (child == 0) {
        CHECK(chroot(".") == 0);
        forbid_nearly_all(NULL);
        _exit(0);
    }
    check_child_succeeds(child);
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static int change_root(void *unused) {
    return unused != NULL || chroot(".") != 0 || syscall(SYS_chroot, ".") != 0;
}

/* As Chromium's sandbox does it: in a child whose thread-local storage is all zeros. */
SCENARIO(chroot_without_tls) {
    char *area = map_anonymous(MIB, MAP_PRIVATE);
    free(opaque(malloc(1)));
    CHECK(syscall(SYS_getpid) > 0);
    check_child_succeeds(clone(change_root, area + MIB / 2,
                               CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD, NULL, NULL,
                               area + MIB / 4 * 3, NULL));
}

/* STEP...: then waits, and sweeps first if the last step says so. */
SCENARIO(change_rights) {
    free(opaque(malloc(1)));
    for (char **step = arguments; *step != NULL; step++) {
        if (strcmp(*step, "chroot") == 0) CHECK(chroot("/usr/share") == 0);
        if (strcmp(*step, "nobody") == 0) CHECK(seteuid(NOBODY) == 0);
        if (strcmp(*step, "root") == 0) CHECK(seteuid(0) == 0);
        if (strcmp(*step, "dumpable") == 0) CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
        if (strcmp(*step, "undumpable") == 0) CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
        if (strcmp(*step, "sweep") == 0) sweep();
    }
    puts("ready");
    fflush(stdout);
    getchar();
}

/* [FILE]: first puts that file in place of standard output. */
SCENARIO(double_free) {
    static void *volatile dangling;
    if (arguments[0] != NULL)
        CHECK(dup2(open(arguments[0], O_WRONLY), STDOUT_FILENO) == STDOUT_FILENO);
    free_leaving_pointer(&dangling, 100, 0);
    free(dangling);
}
