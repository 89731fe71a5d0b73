/* The rest of the family. These go through the public names, so that if another malloc has won the
 * look-up, all blocks still come from the one allocator. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "arch/machine.h"

EXPORT void *reallocarray(void *pointer, size_t count, size_t size) {
    size_t request;
    if (!__builtin_mul_overflow(count, size, &request)) return realloc(pointer, request);
    errno = ENOMEM;
    return NULL;
}

/* The size is not trusted: a wrong one must not decide what is zeroed. */
EXPORT void free_sized(void *pointer, size_t size) {
    (void)size;
    free(pointer);
}

EXPORT void free_aligned_sized(void *pointer, size_t alignment, size_t size) {
    (void)alignment, (void)size;
    free(pointer);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
    void *block = memalign(alignment, size);
    if (block == NULL) return ENOMEM;
    *result = block;
    return 0;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    /* Until then, glibc rounded such an alignment up. */
    if (__GLIBC_PREREQ(2, 38) && !is_power_of_two(alignment)) {
        errno = EINVAL;
        return NULL;
    }
    return memalign(alignment, size);
}

EXPORT void *valloc(size_t size) {
    return memalign(PAGE_BYTES, size);
}

EXPORT void *pvalloc(size_t size) {
    return memalign(PAGE_BYTES, larger(align_up(size, PAGE_BYTES), size));
}

EXPORT void *__libc_valloc(size_t size) {
    return valloc(size);
}

EXPORT void *__libc_pvalloc(size_t size) {
    return pvalloc(size);
}

EXPORT void *__libc_reallocarray(void *pointer, size_t count, size_t size) {
    return reallocarray(pointer, count, size);
}
