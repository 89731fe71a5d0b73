/* The start and the end of the program's threads. */
#include <pthread.h>
#include <threads.h>

#include "barrier/barrier.h"
#include "elf/libc.h"
#include "interpose/blocking.h"
#include "os/lock.h"
#include "os/seen_filters.h"
#include "os/thread_stack.h"
#include "sweep/fallbacks.h"

/* Passes a thread's own filters to one that it starts. It lies on the creator's stack, so the
 * creator waits until it has been taken. */
struct handover {
    const struct filter_chain *filters;
    void *(*run_posix)(void *);
    thrd_start_t run_c11;
    void *argument;
    futex_word taken;
};

static void *take_over(struct handover *handover) {
    void *argument = handover->argument;
    seen_filters_inherit(handover->filters);
    handover->taken = true;
    futex_wake_all(&handover->taken);
    return argument;
}

static void *start_posix_thread(void *context) {
    struct handover *handover = context;
    void *(*run)(void *) = handover->run_posix;
    return run(take_over(handover));
}

static int start_c11_thread(void *context) {
    struct handover *handover = context;
    thrd_start_t run = handover->run_c11;
    return run(take_over(handover));
}

static void await_taking(struct handover *handover) {
    while (!handover->taken) futex_wait(&handover->taken, false);
}

static int note_creation(int result, int success) {
    if (result == success && !this_thread.in_sweeper_code) fallbacks_note_program_thread();
    return result;
}

static int create_posix_thread(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *argument) {
    __typeof__(pthread_create) *next = NEXT_DEFINITION(pthread_create);
    if (!this_thread.in_sweeper_code) libc_note_program_thread();
    if (!seen_filters_are_private())
        return note_creation(next(thread, attributes, run, argument), 0);
    struct handover handover = {seen_filters(), .run_posix = run, .argument = argument};
    int error = next(thread, attributes, start_posix_thread, &handover);
    if (error == 0) await_taking(&handover);
    return error;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    pthread_attr_t defaults, roomier;
    if (attributes != NULL)
        return create_posix_thread(thread, thread_stack_make_room(attributes, &roomier), run,
                                   argument);
    int error = pthread_getattr_default_np(&defaults);
    if (error != 0) return error;
    bool is_small = thread_stack_make_room(&defaults, &roomier) == &roomier;
    error = create_posix_thread(thread, is_small ? &roomier : NULL, run, argument);
    pthread_attr_destroy(&defaults);
    return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    __typeof__(thrd_create) *next = NEXT_DEFINITION(thrd_create);
    libc_note_program_thread();
    if (!seen_filters_are_private())
        return note_creation(next(thread, run, argument), thrd_success);
    struct handover handover = {seen_filters(), .run_c11 = run, .argument = argument};
    int result = next(thread, start_c11_thread, &handover);
    if (result == thrd_success) await_taking(&handover);
    return result;
}

/* A join copies the thread's result out of its stack, and then glibc may unmap that stack. */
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
