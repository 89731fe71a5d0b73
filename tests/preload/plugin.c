/* Opened with RTLD_DEEPBIND, so its malloc and free are looked up in libc first. */
#include <stdlib.h>
#include <string.h>

char *copy_and_free(char *text) {
    char *copy = malloc(100);
    if (copy != NULL) strcpy(copy, text);
    free(text);
    return copy;
}

/* For the tests of dlclose. */
void *volatile plugin_slot;
void (*plugin_at_unload)(void *volatile *slot);

__attribute__((destructor)) static void unload(void) {
    if (plugin_at_unload != NULL) plugin_at_unload(&plugin_slot);
}
