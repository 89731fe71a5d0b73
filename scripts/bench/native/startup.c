/* A process that allocates too little ever to sweep. With an argument, it prints its
 * smaps_rollup: that counts pages one by one, where statm may be off by hundreds of KiB. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 64, SIZE_STEP = 16 };

static void print_memory(void) {
    FILE *rollup = fopen("/proc/self/smaps_rollup", "re");
    if (!rollup) err(EXIT_FAILURE, "cannot read smaps_rollup");
    for (char line[256]; fgets(line, sizeof line, rollup);) fputs(line, stdout);
    fclose(rollup);
}

int main(int argc, char **argv) {
    (void)argv;
    void *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t size = (i + 1) * SIZE_STEP;
        blocks[i] = malloc(size);
        if (!blocks[i]) errx(EXIT_FAILURE, "out of memory");
        memset(blocks[i], 1, size);
    }
    for (size_t i = 0; i < BLOCKS; i++) free(blocks[i]);
    if (argc > 1) print_memory();
    return 0;
}
