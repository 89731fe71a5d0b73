/* The malloc family behaves as glibc's does: every scenario here passes on glibc too. */
#include <dlfcn.h>
#include <malloc.h>

#include "support.h"

/* NOLINTBEGIN(clang-analyzer-*): the edge cases are the point. */
static volatile size_t huge = SIZE_MAX, zero = 0;

#define CHECK_FAILS(call, error) (errno = 0, CHECK(opaque(call) == NULL), CHECK(errno == (error)))

static void check_block(void *block, size_t size, size_t alignment) {
    CHECK(opaque(block) != NULL && (uintptr_t)opaque(block) % alignment == 0);
    CHECK(malloc_usable_size(block) >= size);
    memset(block, 0xff, malloc_usable_size(block));
    free(opaque(block));
}

SCENARIO(sizes_and_alignments) {
    for (size_t size = 0; size < 5 * MIB; size += 1 + size / 9) {
        check_block(malloc(size), size, 16);
        for (size_t alignment = 8; alignment <= 4 * MIB; alignment *= alignment < 8192 ? 2 : 8) {
            void *block = NULL;
            CHECK(posix_memalign(&block, alignment, size) == 0);
            check_block(block, size, alignment);
            if (size < 20000) check_block(aligned_alloc(alignment, size), size, alignment);
        }
    }
    check_block(memalign(48 + zero, 10), 10, 64);
    check_block(memalign(zero, 10), 10, 16);
    check_block(valloc(10), 10, PAGE);
    check_block(pvalloc(100), PAGE, PAGE);
    CHECK(malloc_usable_size(NULL) == 0);
}

SCENARIO(failures) {
    char *block = opaque(strdup("kept"));
    void *result = block;
    CHECK_FAILS(malloc(huge), ENOMEM);
    CHECK_FAILS(malloc(huge / 2), ENOMEM);
    CHECK_FAILS(malloc(huge >> 17), ENOMEM);
    CHECK_FAILS(calloc(huge / 2 + 2, 2), ENOMEM);
    CHECK_FAILS(realloc(opaque(block), huge), ENOMEM);
    CHECK_FAILS(reallocarray(opaque(block), huge / 2 + 2, 2), ENOMEM);
    CHECK_FAILS(memalign(huge, 1), EINVAL);
    CHECK_FAILS(memalign(64, huge - 10), ENOMEM);
    CHECK_FAILS(pvalloc(huge - 10), ENOMEM);
    CHECK(posix_memalign(&result, 4 + zero, 1) == EINVAL);
    CHECK(posix_memalign(&result, 24 + zero, 1) == EINVAL);
    CHECK(posix_memalign(&result, 64, huge) == ENOMEM);
    CHECK(result == block && strcmp(block, "kept") == 0);
    CHECK(realloc(block, zero) == NULL);
}

SCENARIO(errno_survives) {
    for (size_t turn = 0; turn < 20000; turn++) {
        void *block = malloc(turn % 100 == 0 ? MIB : 1000);
        errno = EXDEV;
        free(opaque(block));
        CHECK(errno == EXDEV);
    }
}

SCENARIO(calloc_zeroes) {
    for (int round = 0; round < 3; round++, sweep()) {
        for (size_t size = 1; size < 8 * MIB; size += 1 + size / 5) {
            char *block = calloc(1, size);
            CHECK(block != NULL && is_filled(block, 0, size));
            check_block(block, size, 16);
        }
    }
}

SCENARIO(realloc_keeps_contents) {
    uint64_t seed = 1;
    size_t size = 0;
    char *block = NULL;
    for (int turn = 1; turn < 3000; turn++) {
        size_t next = 1 + next_random(&seed) % ((size_t)2 << next_random(&seed) % 21);
        CHECK((block = realloc(block, next)) != NULL);
        CHECK(is_filled(block, (turn - 1) & 0xff, size < next ? size : next));
        memset(block, turn, size = next);
    }
    free(block);
}

SCENARIO(realloc_grows_cheaply) {
    size_t copied = 0;
    char *block = NULL;
    for (size_t size = 8; size <= 32 * MIB; size += 8) {
        hidden before = HIDE(block);
        CHECK((block = realloc(block, size)) != NULL);
        block[size - 1] = 1;
        copied += HIDE(block) != before ? size : 0;
    }
    /* glibc moves pages rather than copy them. */
    CHECK(!is_protected() || copied < 8 * (32 * MIB));
}

SCENARIO(libc_aliases) {
    void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "__libc_malloc");
    void *(*allocate_zeroed)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_calloc");
    void *(*allocate_aligned)(size_t, size_t) = dlsym(RTLD_DEFAULT, "__libc_memalign");
    void *(*resize)(void *, size_t) = dlsym(RTLD_DEFAULT, "__libc_realloc");
    void *(*allocate_page)(size_t) = dlsym(RTLD_DEFAULT, "__libc_valloc");
    void *(*allocate_pages)(size_t) = dlsym(RTLD_DEFAULT, "__libc_pvalloc");
    void (*release)(void *) = dlsym(RTLD_DEFAULT, "__libc_free");
    check_block(resize(allocate(10), 1000), 1000, 16);
    check_block(allocate_zeroed(10, 10), 100, 16);
    check_block(allocate_aligned(256, 10), 10, 256);
    check_block(allocate_page(10), 10, PAGE);
    check_block(allocate_pages(10), PAGE, PAGE);
    release(malloc(10));
}

SCENARIO(glibc_tuning) {
    CHECK(mallopt(M_TRIM_THRESHOLD, 4096) == 1);
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 1000; i++) opaque(malloc(10000));
    CHECK(mallinfo2().uordblks - before > 9000000);
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    CHECK(malloc_info(0, stream) == 0 && malloc_info(1, stream) != 0 && fclose(stream) == 0);
    CHECK(strncmp(text, "<malloc ", 8) == 0 && strstr(text, "</malloc>") != NULL);
    churn(2 * MIB);
    malloc_trim(0);
    CHECK(counters().quarantined_bytes - counters().pinned_bytes <= counters().heap_bytes / 25);
}

static void *early;

static void allocate_early(void) {
    free(opaque(malloc(MIB)));
    early = strdup("early");
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = allocate_early;

SCENARIO(before_constructors) {
    CHECK(strcmp(early, "early") == 0);
    free(early);
}
/* NOLINTEND(clang-analyzer-*) */
