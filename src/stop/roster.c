#include "stop/roster.h"

#include <stdatomic.h>

#include "os/syscall.h"
#include "os/thread_state.h"

enum { PLACES = 1024 };

static atomic_int thread_ids[PLACES];

void roster_join(void) {
    int thread_id = os_thread_id();
    for (size_t i = 0; i < PLACES && this_thread.roster_place == NULL; i++)
        if (thread_ids[i] == 0 &&
            atomic_compare_exchange_strong(&thread_ids[i], &(int){0}, thread_id))
            this_thread.roster_place = &thread_ids[i];
}

void roster_leave(void) {
    if (this_thread.roster_place != NULL) *this_thread.roster_place = 0;
    this_thread.roster_place = NULL;
}

void roster_list(task_visitor *visit, void *context) {
    for (size_t i = 0; i < PLACES; i++) {
        int thread_id = thread_ids[i];
        if (thread_id > 0) visit(thread_id, context);
    }
}

void roster_reset_in_child(void) {
    for (size_t i = 0; i < PLACES; i++)
        if (thread_ids[i] != 0) thread_ids[i] = 0;
    if (this_thread.roster_place != NULL) *this_thread.roster_place = os_thread_id();
}
