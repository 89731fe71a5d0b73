/* The smallest program with a dangling pointer. The tests compile it as a user would. */
#include <stdlib.h>

static char *current_session;

static void open_session(void) {
    current_session = malloc(100); /* at: allocation */
}

static void close_session(void) {
    free(current_session); /* at: free */
}

int main(void) {
    open_session();
    close_session();
    return 0;
}
