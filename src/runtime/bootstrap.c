#include "runtime/bootstrap.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "space/layout.h"

enum { MOST_BLOCKS = 64 };

/* Only the starting thread adds to these. The area is a mapping apart, so that it is a root. */
static struct span unused, blocks[MOST_BLOCKS];
static _Atomic size_t block_count;

void *bootstrap_allocate(size_t request, size_t alignment) {
    if (block_count == MOST_BLOCKS || request > BOOTSTRAP_AREA_BYTES ||
        alignment > BOOTSTRAP_AREA_BYTES)
        return NULL;
    if (unused.end == 0) {
        long area = os_call(SYS_mmap, 0, BOOTSTRAP_AREA_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (area < 0) return NULL;
        unused = (struct span){area, area + BOOTSTRAP_AREA_BYTES};
    }
    uintptr_t start = align_up(unused.start, larger(alignment, GRANULE_BYTES));
    if (start + request >= unused.end) return NULL;
    unused.start = start + request + 1;
    blocks[block_count] = (struct span){start, unused.start};
    block_count++;
    return (void *)start;
}

size_t bootstrap_usable_size(const void *block) {
    for (size_t i = 0; i < block_count; i++)
        if (blocks[i].start == (uintptr_t)block) return blocks[i].end - blocks[i].start;
    return 0;
}
