/* Opened with RTLD_DEEPBIND, so its malloc and free are looked up in libc first. */
#include <stdlib.h>
#include <string.h>

char *copy_and_free(char *text) {
    char *copy = malloc(100);
    if (copy != NULL) strcpy(copy, text);
    free(text);
    return copy;
}
