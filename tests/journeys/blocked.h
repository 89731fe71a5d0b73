/* A thread that blocks in one call, with the pointer in the callee-saved register that the step
 * numbers, or with "argument" as the call's buffer. */
#pragma once

#include "../arch/registers.h"
#include "other_thread.h"

struct Blocked final : OtherThread {
    using Action = void (*)(Blocked &blocked);
    /* For the call to wait on. The descriptors are closed at the end. */
    int descriptors[2] = {-1, -1};
    alignas(max_align_t) char objects[2][256] = {};
    /* Runs on the thread, before the call. */
    Action prepare = nullptr;

    explicit Blocked(Step step) : step(step) {}
    ~Blocked() override {
        done = true;
        wake(*this);
        join();
        for (int descriptor : descriptors)
            if (descriptor >= 0) close(descriptor);
    }

    template <class Object> Object *object(int index = 0) {
        static_assert(sizeof(Object) <= sizeof objects[0]);
        return (Object *)objects[index];
    }
    hidden buffer() {
        return step.has("argument") ? untagged_cargo : HIDE(objects[1]);
    }
    /* Returns once the thread is asleep. */
    Place *block_in(Call blocking_call, Action wake_up) {
        call = blocking_call;
        wake = wake_up;
        start();
        await_sleep();
        return this;
    }

  private:
    Step step;
    Call call = {};
    Action wake = nullptr;

    hidden hold() override {
        if (prepare != nullptr) prepare(*this);
        if (!step.has("argument")) return call_holding(&call, cargo, step.number(), &holding);
        call_holding(&call, HIDE(nullptr), 0, &holding);
        return cargo;
    }
};
