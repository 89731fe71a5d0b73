#include "os/thread_stack.h"

#include <unistd.h>

#include "arch/machine.h"
#include "base/compiler.h"

/* Thread-local storage and our deepest calls take about 9 KiB of it. */
#define OWN_STACK_BYTES (12 * KIB)
/* From here on our share is slight, and the size is left as the program set it. */
#define LARGE_STACK_BYTES MIB

/* With no address set, glibc reports a stack that ends at zero. */
static bool is_supplied_by_program(const pthread_attr_t *attributes) {
    void *lowest = NULL;
    size_t size = 0;
    pthread_attr_getstack(attributes, &lowest, &size);
    return lowest != NULL && (uintptr_t)lowest + size != 0;
}

const pthread_attr_t *thread_stack_make_room(const pthread_attr_t *wanted,
                                             pthread_attr_t *roomier) {
    size_t size = 0;
    if (is_supplied_by_program(wanted) || pthread_attr_getstacksize(wanted, &size) != 0 ||
        size >= LARGE_STACK_BYTES)
        return wanted;
    /* No call copies attributes, and other threads may be using the program's. */
    *roomier = *wanted;
    size += align_up(OWN_STACK_BYTES + (size_t)sysconf(_SC_MINSIGSTKSZ), PAGE_BYTES);
    return pthread_attr_setstacksize(roomier, size) == 0 ? roomier : wanted;
}
