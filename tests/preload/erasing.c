/* What the barrier may not do, and the ways that it takes when the kernel refuses the usual ones.
 * tests/journeys has the moves themselves. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sweeping.h"

enum { SWEEPS = 40 };

static void answer(int call, uint32_t action) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) == 0);
}

static void refuse(int call) {
    answer(call, SECCOMP_RET_KILL_PROCESS);
}

/* No sweep under way has listed it. The kernel would choose two addresses by turns, and a sweep
 * that lasted an even number of moves would find the pointer where it began. */
static void **map_new_place(size_t size) {
    static uintptr_t lowest = 8 * BALLAST_ADDRESS;
    return (void **)map_at(lowest -= size, size);
}

/* confined HOW munmap|free keep|overwrite: carries the only pointer from one new place to the next.
 * "overwrite" wipes each place before it goes, as the control. */
SCENARIO(confined) {
    const size_t size = whole_pages(160 * KIB);
    const char *how = arguments[0];
    bool frees = strcmp(arguments[1], "free") == 0, wipes = strcmp(arguments[2], "overwrite") == 0;
    if (strcmp(how, "no_mincore") == 0) refuse(SYS_mincore);
    if (strcmp(how, "no_copying") == 0) refuse(SYS_process_vm_readv);
    if (strcmp(how, "no_proc") == 0 && chroot(".") != 0) skip("needs root");
    /* For processors that ignore the top byte. */
    uintptr_t tag = strcmp(how, "tagged") == 0 ? (uintptr_t)0x5a << 56 : 0;
    void **place = frees ? aligned_alloc(PAGE, size) : map_new_place(size);
    opaque(malloc(BLOCK_BYTES));
    hidden address = free_leaving_pointer(place, BLOCK_BYTES, 0);
    scrub();
    sweep();
    start_sweeps();
    for (uint64_t end = counters().sweeps + SWEEPS; counters().sweeps < end; usleep(200)) {
        void **next = frees ? aligned_alloc(PAGE, size) : map_new_place(size);
        move_word(next, place);
        if (wipes) *(void *volatile *)place = NULL;
        if (strcmp(how, "inaccessible") == 0) CHECK(mprotect(place, PAGE, PROT_NONE) == 0);
        place = (void **)((uintptr_t)place | tag);
        frees ? free(place) : CHECK(munmap(place, size) == 0);
        place = next;
    }
    stop_sweeps();
    CHECK(counters().incomplete_sweeps == 0);
    puts(is_reissued(address, BLOCK_BYTES) ? "reissued" : "withheld");
    opaque(place);
}

/* Reading an untouched page would fault, in this thread or in the sweeper. */
SCENARIO(untouched_pages_are_not_read) {
    const size_t size = strtoul(arguments[0], NULL, 10);
    start_sweeps();
    struct rusage before, after;
    size_t pages = 0;
    CHECK(getrusage(RUSAGE_SELF, &before) == 0);
    for (uint64_t end = counters().sweeps + SWEEPS; counters().sweeps < end || pages < 500000;
         pages += 3 * size / PAGE) {
        free(opaque(realloc(opaque(malloc(2 * size)), size)));
        CHECK(munmap(map_anonymous(size, MAP_SHARED), size) == 0);
    }
    CHECK(getrusage(RUSAGE_SELF, &after) == 0);
    CHECK((size_t)(after.ru_minflt - before.ru_minflt) < pages / 50);
    stop_sweeps();
}

SCENARIO(results_are_the_kernels) {
    start_sweeps();
    for (uint64_t end = counters().sweeps + SWEEPS; counters().sweeps < end;) {
        char *pages = map_anonymous(4 * PAGE, MAP_PRIVATE);
        errno = EDOM;
        CHECK(madvise(pages, 4 * PAGE, MADV_DONTNEED) == 0 && errno == EDOM);
        CHECK(munmap(pages + 1, PAGE) == -1 && errno == EINVAL);
        CHECK(munmap(pages, SIZE_MAX) == -1 && errno == EINVAL);
        CHECK(munmap((void *)-PAGE, PAGE) == -1 && errno == EINVAL);
        CHECK(mremap(NULL, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED && errno == EFAULT);
        CHECK(munmap(pages, 4 * PAGE) == 0);
    }
    stop_sweeps();
}

static char *area;

static void map_again(int unused) {
    (void)unused;
    *(char *)mmap(area, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                  0) = 1;
}

static size_t stack_used_by_handler(char *stack, size_t size) {
    memset(stack, 0x5a, size);
    CHECK(raise(SIGUSR1) == 0);
    size_t unused = 0;
    while (stack[unused] == 0x5a) unused++;
    return size - unused;
}

SCENARIO(little_stack_is_needed) {
    const size_t size = 64 * KIB;
    char *stack = map_anonymous(size, MAP_PRIVATE);
    area = map_anonymous(PAGE, MAP_PRIVATE);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = map_again, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    map_again(0);
    size_t at_rest = stack_used_by_handler(stack, size);
    start_sweeps();
    for (uint64_t end = counters().sweeps + SWEEPS; counters().sweeps < end;)
        CHECK(stack_used_by_handler(stack, size) < at_rest + 2 * KIB);
    stop_sweeps();
}

SCENARIO(mapping_over_a_block) {
    const size_t size = 4 * MIB;
    start_sweeps();
    for (uint64_t turn = 0, end = counters().sweeps + SWEEPS; counters().sweeps < end; turn++) {
        char *block = memset(aligned_alloc(PAGE, size), 1, size);
        usleep(turn % 8 * 200);
        CHECK(mmap(block, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
              block);
        usleep(2000);
        free(block);
    }
    stop_sweeps();
}

static volatile bool trapped;

static void note_trap(int unused) {
    (void)unused;
    trapped = true;
}

SCENARIO(trapped_move) {
    CHECK(signal(SIGSYS, note_trap) != SIG_ERR);
    answer(SYS_mremap, SECCOMP_RET_TRAP);
    opaque(mremap(map_anonymous(PAGE, MAP_PRIVATE), PAGE, 2 * PAGE, MREMAP_MAYMOVE));
    CHECK(trapped);
}

/* io_uring's rings are the one device mapping that needs no hardware. */
SCENARIO(device_memory_is_counted) {
    CHECK(sweep() == 0 && counters().skipped_bytes == 0);
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring < 0) skip("no io_uring");
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(page != MAP_FAILED && sweep() == 0 && counters().skipped_bytes == PAGE);
    CHECK(munmap(page, PAGE) == 0 && sweep() == 0 && counters().skipped_bytes == 0);
}

SCENARIO(unreadable_secret_withholds) {
    int file = (int)syscall(SYS_memfd_secret, 0);
    if (file < 0) skip("no memfd_secret");
    CHECK(ftruncate(file, PAGE) == 0);
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    *page = 1;
    CHECK(sweep() == 0);
    refuse(SYS_mremap);
    CHECK(sweep() != 0 && counters().protection == MINESWEEPER_PROTECTION_WITHHOLDING);
    CHECK(munmap(page, PAGE) == 0 && sweep() == 0);
}
