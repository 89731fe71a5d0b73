#include "support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "space/layout.h"
#include "space/size_class.h"

enum { MOST_THREADS = 128 };

bool is_control;
static void (*thread_body)(unsigned thread);
static pthread_barrier_t all_started;

void check_failed(const char *condition) {
    fprintf(stderr, "not true: %s\n", condition);
    abort();
}

static void *run_body(void *thread) {
    pthread_barrier_wait(&all_started);
    thread_body((uintptr_t)thread);
    return NULL;
}

void run_threads(unsigned count, void (*body)(unsigned thread)) {
    pthread_t threads[MOST_THREADS];
    thread_body = body;
    pthread_barrier_init(&all_started, NULL, count);
    for (uintptr_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_body, (void *)i) != 0) check_failed("started");
    for (unsigned i = 0; i < count; i++) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&all_started);
}

int main(int argc, char **argv) {
    is_control = argc > 1 && strcmp(argv[1], "control") == 0;
    options_set_defaults(&options);
    size_classes_start();
    CHECK(layout_start());
    run_test();
    return 0;
}
