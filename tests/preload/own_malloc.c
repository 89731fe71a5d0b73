/* A program with its own allocator: whatever it is given must have come from that. */
#include <malloc.h>

#include "support.h"

static _Alignas(4096) char arena[4 * MIB];
static size_t used;

void *memalign(size_t alignment, size_t size) {
    size_t start = (used + sizeof size + alignment - 1) / alignment * alignment;
    if (start + size > sizeof arena) return NULL;
    memcpy(arena + start - sizeof size, &size, sizeof size);
    used = start + size;
    return arena + start;
}

void *malloc(size_t size) {
    return memalign(16, size);
}

void *calloc(size_t count, size_t size) {
    return memalign(16, count * size);
}

void free(void *block) {
    CHECK(block == NULL || (uintptr_t)block - (uintptr_t)arena < sizeof arena);
}

void *realloc(void *block, size_t size) {
    size_t old_size = block != NULL ? ((size_t *)block)[-1] : 0;
    void *moved = memalign(16, size);
    if (moved != NULL && block != NULL) memcpy(moved, block, old_size < size ? old_size : size);
    return moved;
}

SCENARIO(one_allocator) {
    free(opaque(reallocarray(strdup("text"), 10, 10)));
    free(opaque(pvalloc(10)));
    free(opaque(aligned_alloc(64, 64)));
    CHECK(!is_protected() && sweep() == -1);
}
