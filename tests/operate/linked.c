/* Links the library, so that it is protected even when it is setuid. */
#include <stdio.h>
#include <sys/auxv.h>

#include "minesweeper.h"

int main(void) {
    struct minesweeper_counters counters;
    minesweeper_read_counters(&counters, sizeof counters);
    printf("%s %s\n", getauxval(AT_SECURE) ? "setuid" : "ordinary",
           counters.protection == MINESWEEPER_PROTECTION_ACTIVE ? "on" : "off");
    return 0;
}
