/* Another thread's memory, and its registers while it runs. */
#include "other_thread.h"

#include <fcntl.h>

#include "../arch/registers.h"

enum { STACK_BYTES = 256 * KIB, POLL_MICROSECONDS = 20 };

void *OtherThread::run(void *place) {
    auto *self = (OtherThread *)place;
    self->thread_id = gettid();
    CHECK(self->hold() == cargo);
    /* A call that returned early would look like a miss. */
    CHECK(self->done);
    return nullptr;
}

/* The stack is ours, since libc would keep its own for another thread, stray copies and all. */
void OtherThread::start() {
    pthread_attr_t attributes;
    stack = map_anonymous(STACK_BYTES, MAP_PRIVATE | MAP_STACK);
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
    CHECK(pthread_create(&thread, &attributes, run, this) == 0);
    while (!holding) usleep(POLL_MICROSECONDS);
}

void OtherThread::await_sleep() const {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread_id);
    int file = open(path, O_RDONLY);
    for (;; usleep(POLL_MICROSECONDS)) {
        char status[128] = {};
        CHECK(pread(file, status, sizeof status - 1, 0) > 0);
        if (strstr(status, ") S ") != nullptr) break;
    }
    close(file);
}

void OtherThread::join() {
    join_thread(thread);
    CHECK(munmap(stack, STACK_BYTES) == 0);
}

struct Running final : OtherThread {
    using Holder = hidden (*)(hidden value, volatile int *holding, const volatile int *done);
    Holder holder;

    explicit Running(Holder holder) : holder(holder) {
        start();
    }
    ~Running() override {
        done = true;
        join();
    }
    hidden hold() override {
        return holder(cargo, &holding, &done);
    }
};

static hidden hold_at(void **slot, hidden value, volatile int *holding, const volatile int *done) {
    reveal_at(slot, value);
    for (*holding = true; !*done;) usleep(10 * POLL_MICROSECONDS);
    return hide_from(slot);
}

PLACE(other_stack) {
    return new Running([](hidden value, volatile int *holding, const volatile int *done) {
        void *slot;
        return hold_at(&slot, value, holding, done);
    });
}

PLACE(other_tls) {
    return new Running([](hidden value, volatile int *holding, const volatile int *done) {
        static thread_local void *slot;
        return hold_at(&slot, value, holding, done);
    });
}

PLACE(spinning_register) {
    return new Running(spin_holding_in_general);
}

PLACE(spinning_vector_register) {
    return new Running(spin_holding_in_vector);
}

static void keep_allocating(const volatile int *done) {
    enum { BYTES = 64 };
    while (!*done) free(checked(malloc(BYTES), BYTES));
}

/* In the callee-saved register that compilers use last, so that keep_allocating does not spill it.
 */
PLACE(allocating_register) {
    return new Running([](hidden value, volatile int *holding, const volatile int *done) {
        Call call = {(void *)keep_allocating, {HIDE(done)}};
        return call_holding(&call, value, LEAST_USED_CALLEE_SAVED, holding);
    });
}
