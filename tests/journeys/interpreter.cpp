/* journey carry|control BYTES OFFSET TAG PLACE STEP...
 *
 * Frees a victim of BYTES, with a pointer to it in PLACE, and takes the steps:
 *   PLACE          copies the pointer there, and gets rid of the old place at once
 *   PLACE:patient  the same, with a whole sweep in between
 *   at:PERCENT     waits until that far into the next sweep
 *   rest:SWEEPS    waits for that many sweeps, or until the victim is reissued
 *   fork           goes on in the child
 *   anything else  a move within the present place
 *
 * Prints "reissued" and when, or "withheld". In that case it then drops the pointer, and fails
 * unless the victim comes back: so no stray copy was doing the pointer's work. */
#include <climits>
#include <csignal>
#include <libgen.h>

#include "../arch/registers.h"
#include "journey.h"

enum { MOST_PLACES = 80, FIRST_STEP = 3 };

static struct {
    const char *name;
    Place *(*enter)(Step step);
} places[MOST_PLACES];
static int place_count;
static Place *present;
void **stack_slots;

void add_place(const char *name, Place *(*enter)(Step step)) noexcept {
    CHECK(place_count < MOST_PLACES);
    places[place_count++] = {name, enter};
}

static const char *next_part(const char *part) {
    const char *colon = strchr(part, ':');
    return colon != nullptr ? colon + 1 : nullptr;
}

bool Step::has(const char *wanted) const {
    size_t length = strlen(wanted);
    for (const char *part = text; part != nullptr; part = next_part(part))
        if (strcspn(part, ":") == length && strncmp(part, wanted, length) == 0) return true;
    return false;
}

size_t Step::number() const {
    for (const char *part = text; part != nullptr; part = next_part(part))
        if (*part >= '0' && *part <= '9') return strtoul(part, nullptr, 10);
    return 0;
}

void Place::move(Step step) {
    fail(__FILE__, __LINE__, step.text);
}

void *Place::operator new(size_t bytes) {
    return checked(malloc(bytes), bytes);
}

void Place::operator delete(void *place) {
    free(place);
}

const char *program_folder() {
    static char path[PATH_MAX];
    CHECK(realpath("/proc/self/exe", path) != nullptr);
    return dirname(path);
}

size_t random_below(size_t limit) {
    static uint64_t state = 1;
    return next_random(&state) % limit;
}

/* The registers go first, since a stop of the world would copy them to the stack. */
void wipe_strays() {
    wipe_scratch_registers();
    scrub();
}

bool protect_as(Step step, void *start, size_t bytes) {
    if (step.has("readonly")) CHECK(mprotect(start, bytes, PROT_READ) == 0);
    if (step.has("none")) CHECK(mprotect(start, bytes, PROT_NONE) == 0);
    return !step.has("none");
}

static void hop(Place *(*enter)(Step step), Step step) {
    Place *old = present;
    CHECK(old == nullptr || old->read() == cargo);
    wipe_strays();
    present = enter(step);
    wipe_strays();
    if (step.has("patient")) sweep();
    delete old;
}

/* The parent lets go of its descriptors, so that the child's are the last copies. */
static void go_on_in_child() {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child != 0) {
        stop_sweeping();
        closefrom(STDERR_FILENO + 1);
        check_child_succeeds(child);
        _exit(0);
    }
    char byte;
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0 && close(ends[0]) == 0);
    start_sweeping();
    /* Before the child has touched the place. */
    sweep();
}

static void rest(size_t sweeps) {
    for (; sweeps > 0 && !was_reissued(); sweeps--) {
        await_moment(0);
        look_for_victim();
    }
}

static NOINLINE void take(Step step) {
    for (int i = 0; i < place_count; i++)
        if (step.has(places[i].name)) return hop(places[i].enter, step);
    CHECK(present != nullptr);
    if (step.has("at")) {
        look_for_victim();
        await_moment(step.number());
    } else if (step.has("rest")) {
        rest(step.number());
    } else if (step.has("fork")) {
        go_on_in_child();
    } else {
        present->move(step);
    }
}

static void sweep_and_search() {
    wipe_strays();
    CHECK(sweep() == 0);
    search_for_victim();
}

static void block_signals_that_places_wait_for() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    CHECK(pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0);
}

static void travel(bool is_control) {
    auto number = [](int index) { return strtoul(arguments[index], nullptr, 0); };
    void *slots[2] = {};
    stack_slots = slots;
    block_signals_that_places_wait_for();
    map_ballast();
    allocate_victim(number(0), number(1), number(2), is_control);
    take({arguments[FIRST_STEP]});
    free_victim();
    wipe_strays();
    start_sweeping();
    /* Also hands over the thread's buffer, which the victim may still be in. */
    sweep();
    look_for_victim();

    uint64_t sweeps_before = counters().sweeps;
    int reissued_by = 0;
    for (int index = FIRST_STEP + 1; arguments[index] != nullptr; index++) {
        take({arguments[index]});
        wipe_strays();
        if (reissued_by == 0 && was_reissued()) reissued_by = index;
    }
    uint64_t sweeps = counters().sweeps - sweeps_before;
    stop_sweeping();
    sweep_and_search();
    printf("%s in %lu sweeps", was_reissued() ? "reissued" : "withheld", sweeps);
    if (reissued_by != 0)
        printf(", by step %d (%s)", reissued_by - FIRST_STEP, arguments[reissued_by]);
    puts("");

    CHECK(present->read() == cargo);
    delete present;
    present = nullptr;
    sweep_and_search();
    CHECK(was_reissued());
    stack_slots = nullptr;
}

SCENARIO(carry) {
    travel(false);
}

SCENARIO(control) {
    travel(true);
}
