/* Memory that stays, so that only an overwrite gets the pointer out of it. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "../arch/registers.h"
#include "journey.h"

#ifndef SYS_memfd_secret
#define SYS_memfd_secret 447
#endif

struct Slot : Place {
    void *slot;

    explicit Slot(void *slot) : slot(slot) {
        reveal_at(slot, cargo);
    }
    ~Slot() override {
        reveal_at(slot, HIDE(nullptr));
    }
    hidden read() override {
        return hide_from(slot);
    }
};

/* A hop may go to the kind of place that it comes from. */
static Place *in_either(void **pair) {
    return new Slot(pair[0] == nullptr ? &pair[0] : &pair[1]);
}

PLACE(global) {
    static void *pair[2];
    return in_either(pair);
}

PLACE(tls) {
    static thread_local void *pair[2];
    return in_either(pair);
}

PLACE(stack) {
    return in_either(stack_slots);
}

PLACE(heap_field) {
    return new Slot(checked(malloc(sizeof(void *)), sizeof(void *)));
}

PLACE(private_page) {
    return new Slot(map_anonymous(PAGE, MAP_PRIVATE));
}

PLACE(shared_page) {
    return new Slot(map_anonymous(PAGE, MAP_SHARED));
}

static Place *in_file(int file, int flags) {
    CHECK(file >= 0 && ftruncate(file, PAGE) == 0);
    void *page = mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
    CHECK(page != MAP_FAILED && close(file) == 0);
    return new Slot(page);
}

/* Beside the program if it can be, since /tmp is often shared memory. */
static int open_unnamed_file() {
    int file = open(program_folder(), O_TMPFILE | O_RDWR, 0600);
    return file >= 0 ? file : fileno(tmpfile());
}

PLACE(private_file) {
    return in_file(open_unnamed_file(), MAP_PRIVATE);
}

PLACE(shared_file) {
    return in_file(open_unnamed_file(), MAP_SHARED);
}

PLACE(memfd) {
    return in_file(memfd_create("journey", 0), MAP_SHARED);
}

PLACE(memfd_secret) {
    int file = syscall(SYS_memfd_secret, 0);
    if (file < 0) skip("memfd_secret is not available");
    return in_file(file, MAP_SHARED);
}

/* Starts in the word that a sweep reads first. Its moves copy and overwrite with no wait, which
 * the default mode can miss: shuffle:SWEEPS once in each sweep, shuffle:SWEEPS:nonstop always. */
struct BallastSlot : Slot {
    using Slot::Slot;

    void copy_and_overwrite() {
        void *next = (void **)ballast + random_below(BALLAST_BYTES / sizeof(void *));
        if (next == slot) return;
        reveal_at(next, read());
        reveal_at(slot, HIDE(nullptr));
        slot = next;
    }
    void move(Step step) override {
        CHECK(step.has("shuffle"));
        for (size_t sweeps = step.number(); sweeps > 0 && !was_reissued(); sweeps--) {
            if (step.has("nonstop")) {
                for (unsigned seen = sweeps_begun(); sweeps_begun() == seen;) copy_and_overwrite();
            } else {
                await_moment(random_below(100));
                copy_and_overwrite();
            }
            /* A stop of the world saves registers on the stack, where a copy would stay put. */
            wipe_strays();
            look_for_victim();
        }
    }
};

PLACE(ballast) {
    void **pair = (void **)ballast;
    return new BallastSlot(pair[0] == nullptr ? &pair[0] : &pair[1]);
}
