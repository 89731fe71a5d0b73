/* A place that lasts as long as a thread of its own. */
#pragma once

#include "journey.h"

struct OtherThread : Place {
    /* The thread sets the first once it has the pointer. The second tells it to end. */
    volatile int holding = false, done = false;
    pthread_t thread = {};

    /* The thread checks the pointer when it lets go. */
    hidden read() override {
        return cargo;
    }

  protected:
    /* Runs on the thread. Returns what it held at the end. */
    virtual hidden hold() = 0;
    void start();
    void await_sleep() const;
    void join();

  private:
    char *stack = nullptr;
    volatile pid_t thread_id = 0;
    static void *run(void *place);
};
