/* A join copies the thread's result out of its stack, and then glibc may unmap that stack. */
#include <pthread.h>

#include "barrier/barrier.h"
#include "interpose/blocking.h"

static int note_result(void *const *result, int error) {
    barrier_fence();
    if (error == 0 && result != NULL) barrier_mark_word((uintptr_t)*result);
    return error;
}

BLOCKING(int, pthread_join, 2, (pthread_t thread, void **result)) {
    return note_result(result, NEXT_DEFINITION(pthread_join)(thread, result));
}

BLOCKING(int, pthread_tryjoin_np, 2, (pthread_t thread, void **result)) {
    return note_result(result, NEXT_DEFINITION(pthread_tryjoin_np)(thread, result));
}

BLOCKING(int, pthread_timedjoin_np, 3,
         (pthread_t thread, void **result, const struct timespec *deadline)) {
    return note_result(result, NEXT_DEFINITION(pthread_timedjoin_np)(thread, result, deadline));
}

BLOCKING(int, pthread_clockjoin_np, 4,
         (pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline)) {
    return note_result(result,
                       NEXT_DEFINITION(pthread_clockjoin_np)(thread, result, clock, deadline));
}
