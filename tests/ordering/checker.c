/* Usage: PROGRAM MODEL [SITE=ORDER | SITE=follows_update]...
 * Prints the number of executions; or the fault, and the steps that led to it. */
#include "checker.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "os/syscall.h"
#include "os/thread_state.h"
#include "space/size_class.h"

enum { MOST_MODELS = 32, MOST_SITES = 64, MOST_STEPS = 4096, FOLLOWS_UPDATE = ORDER_SPLIT + 1 };

bool is_checking;
unsigned running_thread;

static struct model models[MOST_MODELS];
static const struct model *model;
static size_t model_count, site_count, step_count;

static struct site {
    uintptr_t address;
    int meaning; /* An order, or FOLLOWS_UPDATE. */
} sites[MOST_SITES];

static struct step {
    unsigned thread;
    uintptr_t site;
    const char *action;
    const volatile void *address;
    uint64_t value;
} steps[MOST_STEPS];

/* Relacy's threads take turns on one real thread, and so at using `this_thread`. */
static struct thread {
    struct thread_state prepared, state;
    uintptr_t stack_top;
    const volatile void *sleeps_on;
} threads[MOST_THREADS];

void model_add(struct model added) {
    CHECK(model_count < MOST_MODELS);
    models[model_count++] = added;
}

void model_become(unsigned thread) {
    if (thread == running_thread) return;
    threads[running_thread].state = this_thread;
    this_thread = threads[thread].state;
    running_thread = thread;
}

int site_order(uintptr_t site, int order_in_source) {
    for (size_t i = 0; i < site_count; i++)
        if (sites[i].address == site && sites[i].meaning != FOLLOWS_UPDATE) return sites[i].meaning;
    return order_in_source;
}

bool site_follows_update(uintptr_t site) {
    for (size_t i = 0; i < site_count; i++)
        if (sites[i].address == site && sites[i].meaning == FOLLOWS_UPDATE) return true;
    return false;
}

bool is_private(const volatile void *address) {
    struct span stack = {(uintptr_t)__builtin_frame_address(0), threads[running_thread].stack_top};
    return span_holds(stack, (uintptr_t)address) ||
           (uintptr_t)address - (uintptr_t)&this_thread < sizeof this_thread;
}

void offer_switch(void) {
    unsigned thread = running_thread;
    search_offer_switch();
    model_become(thread);
}

void make_fence(int order) {
    unsigned thread = running_thread;
    search_fence(order);
    model_become(thread);
}

void sleep_on(const volatile void *key) {
    unsigned thread = running_thread;
    threads[thread].sleeps_on = key;
    search_sleep();
    model_become(thread);
}

void wake_sleepers(const volatile void *key, unsigned most) {
    for (unsigned thread = 0; thread < MOST_THREADS && most > 0; thread++) {
        if (threads[thread].sleeps_on != key) continue;
        threads[thread].sleeps_on = NULL;
        search_wake(thread);
        most--;
    }
}

/* Futexes, which compare the latest value, never time out, and order no other memory. */
long os_syscall(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    CHECK(number == SYS_futex);
    if (!is_checking) return 0;
    const uint32_t *word = (const uint32_t *)arguments[0];
    offer_switch();
    if (arguments[1] == FUTEX_WAKE_PRIVATE) {
        wake_sleepers(word, arguments[2]);
    } else if (*word == arguments[2]) {
        note_step((uintptr_t)__builtin_return_address(0), "sleep", word, *word);
        sleep_on(word);
    }
    return 0;
}

void note_step(uintptr_t site, const char *action, const volatile void *address, uint64_t value) {
    if (step_count < MOST_STEPS)
        steps[step_count++] = (struct step){running_thread, site, action, address, value};
}

void report_fault(const char *fault) {
    printf("%s\n", fault);
    for (const struct step *step = steps; step < steps + step_count; step++)
        printf("%" PRIxPTR " thread %u: %s [%p] %#" PRIx64 "\n", step->site, step->thread,
               step->action, (const void *)step->address, step->value);
    exit(EXIT_FAILURE);
}

void check_failed(const char *condition) {
    printf("not true: ");
    report_fault(condition);
}

void execution_begin(void) {
    for (struct thread *thread = threads; thread < threads + MOST_THREADS; thread++)
        thread->state = thread->prepared;
    this_thread = threads[running_thread].state;
    step_count = 0;
    is_checking = true;
}

void execution_run_thread(unsigned thread) {
    model_become(thread);
    threads[thread].stack_top = (uintptr_t)__builtin_frame_address(0);
    model->threads[thread]();
    /* Also rules out a tail call, whose frame could reach above that address. */
    threads[thread].stack_top = 0;
}

void execution_end(void) {
    is_checking = false;
    if (model->conclude != NULL) model->conclude();
    hooks_end_execution();
}

static void add_site(const char *argument) {
    static const char *const meanings[] = {
        [__ATOMIC_RELAXED] = "=relaxed", [__ATOMIC_ACQUIRE] = "=acquire",
        [__ATOMIC_RELEASE] = "=release", [__ATOMIC_ACQ_REL] = "=acq_rel",
        [ORDER_SPLIT] = "=split",        [FOLLOWS_UPDATE] = "=follows_update"};
    char *rest;
    struct site site = {.address = strtoul(argument, &rest, 16)};
    while (meanings[site.meaning] == NULL || strcmp(rest, meanings[site.meaning]) != 0)
        CHECK(++site.meaning <= FOLLOWS_UPDATE);
    CHECK(site_count < MOST_SITES);
    sites[site_count++] = site;
}

static void prepare(void) {
    options_set_defaults(&options);
    size_classes_start();
    CHECK(layout_start());
    model->prepare();
    threads[running_thread].state = this_thread;
    for (struct thread *thread = threads; thread < threads + MOST_THREADS; thread++)
        thread->prepared = thread->state;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc > 1 && i < model_count; i++)
        if (strcmp(models[i].name, argv[1]) == 0) model = &models[i];
    CHECK(model != NULL);
    for (int i = 2; i < argc; i++) add_site(argv[i]);
    prepare();
    uint64_t executions;
    unsigned thread_count = model->threads[MOST_THREADS - 1] != NULL ? MOST_THREADS : 2;
    const char *fault = search_run(thread_count, model->preemptions, &executions);
    if (fault != NULL) report_fault(fault);
    printf("%" PRIu64 " executions\n", executions);
    return 0;
}
