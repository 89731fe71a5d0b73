#include "barrier/requests.h"

#include <string.h>

#include "os/lock.h"
#include "os/syscall.h"
#include "os/thread.h"

/* On the stack of a thread that waits, with signals blocked so that no handler jumps away. Listing
 * it releases it to the sweep. `done` is a release too, so erasing follows the sweep's reads. */
struct request {
    struct span pages; /* Empty if the thread waits for the end. */
    struct request *next;
    futex_word done;
};

/* Ends the list while a marking is under way. Otherwise the list is NULL. */
static struct request end_of_list;
static _Atomic(struct request *) submitted;
static atomic_int marking_process;

/* The sweeping thread's own. */
static struct request *awaiting_end;
static uint64_t resting_until;

void requests_submit(struct span pages) {
    /* A child that was forked behind our back has the list, but no thread that serves it. */
    if (os_process_id() != marking_process) return;
    uint64_t mask = thread_block_signals();
    struct request request = {pages, .next = submitted};
    bool listed = false;
    while (!listed && request.next != NULL)
        listed = atomic_compare_exchange_weak(&submitted, &request.next, &request);
    while (listed && !request.done) futex_wait(&request.done, false);
    explicit_bzero(&request.pages, sizeof request.pages);
    thread_restore_signals(mask);
}

void requests_await_end(void) {
    requests_submit((struct span){0});
}

/* Returns the next one. */
static struct request *finish(struct request *request) {
    struct request *next = request->next;
    request->done = true;
    futex_wake(&request->done, 1);
    return next;
}

void requests_open(void) {
    marking_process = os_process_id();
    awaiting_end = &end_of_list;
    resting_until = 0;
    submitted = &end_of_list;
}

void requests_close(void) {
    struct request *request = atomic_exchange(&submitted, NULL);
    if (request == NULL) return;
    while (request != &end_of_list) request = finish(request);
    while (awaiting_end != &end_of_list) awaiting_end = finish(awaiting_end);
}

void requests_serve(request_server *serve, void *context) {
    struct request *request = load_relaxed(&submitted);
    if (likely(request == NULL || request == &end_of_list)) return;
    uint64_t began = os_now_ns();
    if (began < resting_until) return;
    for (request = atomic_exchange(&submitted, &end_of_list); request != &end_of_list;) {
        if (request->pages.start < request->pages.end) {
            serve(request->pages, context);
            request = finish(request);
        } else {
            struct request *next = request->next;
            request->next = awaiting_end;
            awaiting_end = request;
            request = next;
        }
    }
    resting_until = 2 * os_now_ns() - began;
}

void requests_reset_in_child(void) {
    submitted = NULL;
}
