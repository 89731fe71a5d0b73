/* Frees a block, keeps the pointer, and watches whether malloc hands out that address again. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 64, ALLOCATIONS = 3000000 };

static volatile uintptr_t dangling;

int main(void) {
    void *volatile block = malloc(BLOCK_BYTES);
    dangling = (uintptr_t)block;
    free(block);
    for (int count = 1; count <= ALLOCATIONS; count++) {
        block = malloc(BLOCK_BYTES);
        int reissued = (uintptr_t)block == dangling;
        free(block);
        if (reissued) {
            printf("the dangling pointer's address was reissued by allocation %d\n", count);
            return 0;
        }
    }
    printf("the dangling pointer's address was withheld through %d allocations\n", ALLOCATIONS);
    return 0;
}
