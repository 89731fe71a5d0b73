/* A thread that sweeps back to back, and the means to take a step in the middle of a sweep. */
#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <thread>

#include "journey.h"

using Clock = std::chrono::steady_clock;

char *ballast;
static pthread_t sweeping_thread;
static std::atomic<bool> sweeping;
static std::atomic<unsigned> begun;
static std::atomic<Clock::duration> usual_length;

void map_ballast() {
    void *low_address = (void *)((uintptr_t)1 << 32);
    ballast = (char *)mmap(low_address, BALLAST_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    CHECK(ballast != MAP_FAILED);
}

static void *keep_sweeping(void *unused) {
    for (Clock::duration previous = Clock::duration::max(); sweeping;) {
        wipe_strays();
        begun++;
        syscall(SYS_futex, &begun, FUTEX_WAKE_PRIVATE, INT_MAX);
        Clock::time_point start = Clock::now();
        sweep();
        /* The shorter of two, since a sweep that was preempted says little about the next. */
        Clock::duration length = Clock::now() - start;
        usual_length = std::min(length, previous);
        previous = length;
    }
    return unused;
}

void start_sweeping() {
    /* The default slack is a good part of a sweep. */
    prctl(PR_SET_TIMERSLACK, 1L);
    sweeping = true;
    sweeping_thread = start_thread(keep_sweeping, nullptr);
}

void stop_sweeping() {
    sweeping = false;
    join_thread(sweeping_thread);
}

unsigned sweeps_begun() {
    return begun;
}

void await_moment(size_t percent) {
    for (unsigned seen = begun; begun == seen;)
        syscall(SYS_futex, &begun, FUTEX_WAIT_PRIVATE, seen, nullptr);
    std::this_thread::sleep_for(usual_length.load() * percent / 100);
}
