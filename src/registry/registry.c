#include "registry/registry.h"

#include "barrier/barrier.h"
#include "barrier/pointers.h"
#include "registry/epoll.h"
#include "registry/loose.h"
#include "registry/timers.h"

void registry_visit(registry_visitor *visit, void *context) {
    epoll_visit(visit, context);
    loose_visit(visit, context);
    timers_visit(visit, context);
}

void registry_mark_if_marking(uintptr_t value) {
    if (heap.marking & MARKING_UNDER_WAY) pointers_mark_word(value, heap_size());
}

void registry_reset_in_child(void) {
    epoll_reset_in_child();
    timers_reset_in_child();
}
