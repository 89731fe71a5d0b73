/* Stands in for a SPEC benchmark, as C or C++: holds the given MiB, frees enough to cause sweeps,
 * and prints the libraries that it has mapped. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 1024, BLOCKS_PER_MIB = 1024, CHURN_MIB = 48, HOLD_MICROSECONDS = 60000 };

static void *volatile kept;

static void allocate(long mib, int keep) {
    long i;
    for (i = 0; i < mib * BLOCKS_PER_MIB; i++) {
        void **block = (void **)malloc(BLOCK);
        if (!block) abort();
        memset((void *)block, 1, BLOCK);
        *block = kept;
        kept = (void *)block;
        if (keep) continue;
        kept = *block;
        free((void *)block);
    }
}

int main(int argc, char **argv) {
    char line[4096];
    FILE *maps;
    if (argc != 2) return 1;
    allocate(strtol(argv[1], NULL, 10), 1);
    allocate(CHURN_MIB, 0);
    usleep(HOLD_MICROSECONDS);
    maps = fopen("/proc/self/maps", "r");
    if (!maps) return 1;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, ".so")) fputs(strrchr(line, '/'), stdout);
    return fclose(maps);
}
