/* Calls that wait for another thread or process. A zeroed lock is an initialised one in glibc. */
#include <csignal>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "blocked.h"

PLACE(pthread_mutex_lock) {
    auto *place = new Blocked(step);
    auto *mutex = place->object<pthread_mutex_t>();
    CHECK(pthread_mutex_lock(mutex) == 0);
    return place->block_in({(void *)pthread_mutex_lock, {HIDE(mutex)}}, [](Blocked &place) {
        CHECK(pthread_mutex_unlock(place.object<pthread_mutex_t>()) == 0);
    });
}

static Place *behind_writer(Step step, int (*acquire)(pthread_rwlock_t *)) {
    auto *place = new Blocked(step);
    auto *lock = place->object<pthread_rwlock_t>();
    CHECK(pthread_rwlock_wrlock(lock) == 0);
    return place->block_in({(void *)acquire, {HIDE(lock)}}, [](Blocked &place) {
        CHECK(pthread_rwlock_unlock(place.object<pthread_rwlock_t>()) == 0);
    });
}

PLACE(pthread_rwlock_rdlock) {
    return behind_writer(step, pthread_rwlock_rdlock);
}

PLACE(pthread_rwlock_wrlock) {
    return behind_writer(step, pthread_rwlock_wrlock);
}

PLACE(pthread_cond_wait) {
    auto *place = new Blocked(step);
    place->prepare = [](Blocked &place) { pthread_mutex_lock(place.object<pthread_mutex_t>(1)); };
    Call call = {(void *)pthread_cond_wait, {HIDE(place->objects[0]), HIDE(place->objects[1])}};
    return place->block_in(call, [](Blocked &place) {
        CHECK(pthread_mutex_lock(place.object<pthread_mutex_t>(1)) == 0);
        CHECK(pthread_cond_signal(place.object<pthread_cond_t>()) == 0);
        CHECK(pthread_mutex_unlock(place.object<pthread_mutex_t>(1)) == 0);
    });
}

static void post(Blocked &place) {
    CHECK(sem_post(place.object<sem_t>()) == 0);
}

PLACE(sem_wait) {
    auto *place = new Blocked(step);
    CHECK(sem_init(place->object<sem_t>(), 0, 0) == 0);
    return place->block_in({(void *)sem_wait, {HIDE(place->object<sem_t>())}}, post);
}

PLACE(pthread_barrier_wait) {
    auto *place = new Blocked(step);
    auto *barrier = place->object<pthread_barrier_t>();
    CHECK(pthread_barrier_init(barrier, nullptr, 2) == 0);
    return place->block_in({(void *)pthread_barrier_wait, {HIDE(barrier)}}, [](Blocked &place) {
        pthread_barrier_wait(place.object<pthread_barrier_t>());
    });
}

static void *await_post(void *semaphore) {
    CHECK(sem_wait((sem_t *)semaphore) == 0);
    return nullptr;
}

PLACE(pthread_join) {
    auto *place = new Blocked(step);
    CHECK(sem_init(place->object<sem_t>(), 0, 0) == 0);
    pthread_t awaited = start_thread(await_post, place->object<sem_t>());
    return place->block_in({(void *)pthread_join, {HIDE(awaited), HIDE(nullptr)}}, post);
}

PLACE(syscall_futex) {
    auto *place = new Blocked(step);
    Call call = {(void *)syscall,
                 {HIDE(SYS_futex), HIDE(place->object<int>()), HIDE(FUTEX_WAIT_PRIVATE), HIDE(0)}};
    return place->block_in(call, [](Blocked &place) {
        *place.object<int>() = 1;
        CHECK(syscall(SYS_futex, place.object<int>(), FUTEX_WAKE_PRIVATE, 1) >= 0);
    });
}

/* This call does write to its buffer, so "argument" suits only a small victim and a low offset. */
PLACE(sigwait) {
    auto *place = new Blocked(step);
    auto *signals = place->object<sigset_t>();
    sigaddset(signals, SIGUSR1);
    return place->block_in({(void *)sigwait, {HIDE(signals), place->buffer()}},
                           [](Blocked &place) { CHECK(pthread_kill(place.thread, SIGUSR1) == 0); });
}

PLACE(waitpid) {
    auto *place = new Blocked(step);
    pid_t parent = getpid(), child = *place->object<pid_t>() = fork();
    CHECK(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == parent) pause();
        _exit(0);
    }
    return place->block_in(
        {(void *)waitpid, {HIDE(child), HIDE(nullptr), HIDE(0)}},
        [](Blocked &place) { CHECK(kill(*place.object<pid_t>(), SIGKILL) == 0); });
}
