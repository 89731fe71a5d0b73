/* Pointers that only the kernel holds, and will hand back. */
#include <csignal>
#include <ctime>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "../arch/registers.h"
#include "journey.h"

/* Moves a descriptor to a number that nothing else in the program will be given. */
static int renumber(int descriptor) {
    static int next_number = 300;
    CHECK(dup2(descriptor, next_number) == next_number && close(descriptor) == 0);
    return next_number++;
}

/* Whatever a disposal does not close stays open, to show that it pins nothing. */
struct Epoll : Place {
    using Disposal = void (*)(Epoll &epoll);
    int instance = epoll_create1(0);
    int watched = renumber(eventfd(1, 0));
    const int registered_number = watched;
    Disposal dispose;

    explicit Epoll(Disposal dispose) : dispose(dispose) {
        control(EPOLL_CTL_ADD, cargo);
    }
    ~Epoll() override {
        dispose(*this);
    }
    static char *data_of(epoll_event &event) {
        return (char *)&event + offsetof(epoll_event, data);
    }
    void control(int operation, hidden data) const {
        epoll_event event = {EPOLLIN, {}};
        reveal_at(data_of(event), data);
        CHECK(epoll_ctl(instance, operation, registered_number, &event) == 0);
    }
    /* The kernel finds a registration by the file and the number together. */
    void clear(int operation) const {
        CHECK(dup2(watched, registered_number) == registered_number);
        control(operation, HIDE(nullptr));
    }
    hidden read() override {
        epoll_event event;
        CHECK(epoll_wait(instance, &event, 1, 0) == 1);
        return hide_from(data_of(event));
    }
    void move(Step step) override {
        if (step.has("dup_instance")) {
            instance = renumber(instance);
            return;
        }
        watched = renumber(watched);
        if (step.has("dup_watched")) return;
        CHECK(step.has("reuse_number"));
        int other = eventfd(0, 0);
        CHECK(dup2(other, registered_number) == registered_number);
        control(EPOLL_CTL_ADD, HIDE(nullptr));
        control(EPOLL_CTL_DEL, HIDE(nullptr));
        CHECK(close(other) == 0 && close(registered_number) == 0);
    }
};

PLACE(epoll_del) {
    return new Epoll([](Epoll &epoll) { epoll.clear(EPOLL_CTL_DEL); });
}

PLACE(epoll_mod) {
    return new Epoll([](Epoll &epoll) { epoll.clear(EPOLL_CTL_MOD); });
}

PLACE(epoll_close_watched) {
    return new Epoll([](Epoll &epoll) { CHECK(close(epoll.watched) == 0); });
}

PLACE(epoll_close_instance) {
    return new Epoll([](Epoll &epoll) { CHECK(close(epoll.instance) == 0); });
}

struct Timer : Place {
    timer_t timer;

    Timer() {
        sigevent event = {};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGUSR2;
        reveal_at(&event.sigev_value, cargo);
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    }
    ~Timer() override {
        CHECK(timer_delete(timer) == 0);
    }
    hidden read() override {
        itimerspec at_once = {{}, {0, 1}};
        sigset_t signals;
        siginfo_t information;
        sigemptyset(&signals);
        sigaddset(&signals, SIGUSR2);
        CHECK(timer_settime(timer, 0, &at_once, nullptr) == 0);
        CHECK(sigwaitinfo(&signals, &information) == SIGUSR2);
        return hide_from(&information.si_value);
    }
};

PLACE(timer) {
    return new Timer;
}
