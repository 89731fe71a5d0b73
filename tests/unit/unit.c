#include "unit.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/sandbox.h"
#include "os/seen_filters.h"

bool started_under_filter;

/* As in a container. The tests add their own restrictions to it. */
__attribute__((constructor)) static void trust_inherited_filter(void) {
    started_under_filter = prctl(PR_GET_SECCOMP) > 0;
    if (started_under_filter) sandbox_trust_unseen_filters();
}

/* qemu-user answers system calls itself, and lacks this one. */
void skip_without_a_kernel(void) {
    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) == 0 || errno != ENOSYS) return;
    print_message("needs a real kernel: scripts/guests.sh runs it in one\n");
    skip();
}

uint64_t random_word(void) {
    static unsigned short seed[3] = {1, 2, 3};
    uint64_t high = (uint32_t)jrand48(seed);
    return high << 32 | (uint32_t)jrand48(seed);
}

uint64_t random_below(uint64_t bound) {
    return random_word() % bound;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void) {
    nftw(scratch_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void) {
    static char folder[] = "/tmp/minesweeper-unit-XXXXXX";
    static bool made;
    if (!made) {
        assert_non_null(mkdtemp(folder));
        atexit(remove_scratch_folder);
    }
    made = true;
    return folder;
}

const char *write_file(const char *name, const char *contents) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    for (char *slash = path + strlen(scratch_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(contents, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

char *map_pages(size_t count) {
    char *pages = mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(pages != MAP_FAILED);
    madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
    return pages;
}

struct span span_of_pages(const char *start, size_t count) {
    return (struct span){(uintptr_t)start, (uintptr_t)start + count * PAGE_BYTES};
}

int status_of_child(void (*body)(void)) {
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* Otherwise cmocka would catch a failure, and run the remaining tests in the child. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        for (int number = 1; number < SIGRTMIN; number++) signal(number, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        body();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

void in_child(void (*body)(void)) {
    assert_int_equal(status_of_child(body), 0);
}

void pretend_filter(long number, uint32_t action) {
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    seen_filters_add(&(struct sock_fprog){COUNT_OF(program), program}, FILTER_BINDS_PROCESS);
}

void forbid(long number) {
    pretend_filter(number, SECCOMP_RET_KILL_PROCESS);
}
