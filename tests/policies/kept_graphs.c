/* What freed=keep does with blocks that point to one another. */
#include <stdatomic.h>
#include <sys/wait.h>

#include "preload/support.h"

struct link {
    struct link *next;
};

static void (*volatile release)(void *) = free;
static void *volatile root;

static void sweep_cleanly(void) {
    scrub();
    CHECK(sweep() == 0);
}

/* The last link leads back to the first. */
static NOINLINE void free_ring(size_t links, size_t size) {
    struct link *first = malloc(size), *head = first;
    for (size_t i = 1; i < links; i++) {
        struct link *link = malloc(size);
        link->next = head;
        head = link;
    }
    root = first->next = head;
    for (size_t i = 0; i < links; i++) {
        struct link *next = head->next;
        release(head);
        head = next;
    }
}

static NOINLINE size_t ring_length(void) {
    size_t length = 1;
    for (const struct link *link = ((struct link *)root)->next; link != root; link = link->next) {
        if (link == NULL) return 0;
        length++;
    }
    return length;
}

/* chain LINKS: links of 16 bytes, and no sweep until it asks for one. The sweep's three bitmaps
 * each take 1/128 of the heap. */
SCENARIO(chain) {
    size_t links = strtoul(arguments[0], NULL, 10), bytes = links * 16;
    free_ring(links, sizeof(struct link));
    size_t resident = resident_bytes();
    sweep_cleanly();
    CHECK(peak_resident_bytes() < resident + bytes / 32 + 4 * MIB);
    churn(MIB);
    CHECK(ring_length() == links && counters().pinned_bytes >= bytes);
    root = NULL;
    sweep_cleanly();
    CHECK(counters().quarantined_bytes < MIB);
}

static NOINLINE void leave_on_stack(const struct link *link) {
    const struct link *volatile frame[480];
    for (int i = 0; i < 480; i++) frame[i] = link;
    opaque((void *)frame);
}

/* Each entry of a queue leads to all later ones, and a finished call has seen the first. */
SCENARIO(a_queue_stays_small) {
    enum { LENGTH = 100, SWEEPS = 6, SIZE = 100 };
    struct link *head = calloc(1, SIZE), *tail = head;
    leave_on_stack(head);
    for (int i = 0; i % 1000 != 0 || counters().sweeps < SWEEPS; i++) {
        tail = tail->next = calloc(1, SIZE);
        if (i < LENGTH) continue;
        struct link *next = head->next;
        release(head);
        head = next;
    }
    CHECK(counters().pinned_bytes < counters().released_bytes);
    root = head;
}

/* Each sweep reads all that is kept, so they must come ever more seldom. */
SCENARIO(sweeps_thin_out_as_more_is_kept) {
    enum { ENTRIES = 400000, SIZE = 500 };
    struct link *tail = root = calloc(1, SIZE);
    for (int i = 0; i < ENTRIES; i++) {
        struct link *next = tail->next = calloc(1, SIZE);
        release(tail);
        tail = next;
    }
    CHECK(counters().pinned_bytes > (size_t)ENTRIES * SIZE / 4);
    CHECK(counters().scanned_bytes < (size_t)ENTRIES * SIZE * 12);
}

enum { NODES = 60000, EDGES = 3, WIDE_EDGES = 6000 };

/* A node is its number, and then its edges, which point anywhere in their targets. */
static struct model {
    hidden address;
    uint32_t size, edge_count, first_edge;
    bool reached;
} nodes[NODES];
static uint32_t edges[NODES * (EDGES + 1)];

static NOINLINE void build_and_free_graph(uint64_t seed) {
    for (uint32_t number = 0, used = 0; number < NODES; number++) {
        uint32_t count = number % 20000 == 0 ? WIDE_EDGES : next_random(&seed) % (EDGES + 2);
        count = count == EDGES + 1 ? 0 : count;
        size_t spare = (size_t)1 << next_random(&seed) % (number % 200 == 0 ? 17 : 9);
        size_t size = sizeof(uintptr_t) * (1 + count) + next_random(&seed) % spare;
        nodes[number] = (struct model){HIDE(calloc(1, size)), size, count, .first_edge = used};
        while (count-- > 0) edges[used++] = next_random(&seed) % NODES;
    }
    for (uint32_t number = 0; number < NODES; number++) {
        uintptr_t *words = (uintptr_t *)REVEAL(nodes[number].address);
        words[0] = number + 1;
        for (uint32_t edge = 0; edge < nodes[number].edge_count; edge++) {
            const struct model *target = &nodes[edges[nodes[number].first_edge + edge]];
            words[1 + edge] = ~target->address + next_random(&seed) % (target->size + 1);
        }
    }
    root = REVEAL(nodes[0].address);
    for (uint32_t number = 0; number < NODES; number++) release(REVEAL(nodes[number].address));
}

static size_t model_reach(void) {
    static uint32_t queue[NODES];
    size_t count = 1;
    nodes[0].reached = true;
    for (size_t done = 0; done < count; done++) {
        const struct model *node = &nodes[queue[done]];
        for (uint32_t edge = 0; edge < node->edge_count; edge++) {
            uint32_t target = edges[node->first_edge + edge];
            if (!nodes[target].reached) queue[count++] = target;
            nodes[target].reached = true;
        }
    }
    return count;
}

static NOINLINE size_t count_intact(bool reached) {
    size_t intact = 0;
    for (uint32_t number = 0; number < NODES; number++) {
        const uintptr_t *words = (const uintptr_t *)REVEAL(nodes[number].address);
        intact += nodes[number].reached == reached && is_readable(words) && words[0] == number + 1;
    }
    return intact;
}

/* graph SEED: exactly what the root reaches is kept. A stray pointer may keep a few more. */
SCENARIO(graph) {
    build_and_free_graph(strtoull(arguments[0], NULL, 10));
    size_t reached = model_reach();
    CHECK(reached > NODES / 4 && reached < NODES - NODES / 4);
    sweep_cleanly();
    sweep_cleanly();
    CHECK(count_intact(true) == reached && count_intact(false) < NODES / 100);
    root = NULL;
    sweep_cleanly();
    CHECK(count_intact(true) == 0);
}

/* Such as the stacks of coroutines, each with a guard. Helpers cannot read those, and there are
 * enough for helpers to be called. */
static NOINLINE void free_guarded_pairs(void **firsts, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        void **pair[] = {aligned_alloc(PAGE, size), aligned_alloc(PAGE, size)};
        for (int half = 0; half < 2; half++) {
            pair[half][PAGE / sizeof *pair] = pair[!half];
            CHECK(mprotect(pair[half], PAGE, PROT_NONE) == 0);
        }
        firsts[i] = pair[0];
        release(pair[0]);
        release(pair[1]);
    }
}

SCENARIO(cycles_of_guarded_blocks) {
    enum { PAIRS = 400, SIZE = 64 * KIB };
    static void *firsts[PAIRS];
    free_guarded_pairs(firsts, PAIRS, SIZE);
    for (int i = 0; i < 3; i++) sweep_cleanly();
    CHECK(counters().pinned_bytes >= (size_t)2 * PAIRS * SIZE);
    explicit_bzero(firsts, sizeof firsts);
    sweep_cleanly();
    CHECK(counters().pinned_bytes < MIB);
}

static atomic_bool sweeping;

static void *keep_sweeping(void *unused) {
    while (sweeping) sweep();
    return unused;
}

static pthread_t start_sweeping(void) {
    sweeping = true;
    return start_thread(keep_sweeping, NULL);
}

static void stop_sweeping(pthread_t thread) {
    sweeping = false;
    join_thread(thread);
}

/* A child inherits a tracing that is half done. */
SCENARIO(forks_during_tracing) {
    enum { LINKS = 100000 };
    free_ring(LINKS, 24);
    pthread_t thread = start_sweeping();
    for (int i = 0; i < 12; i++) {
        usleep(700 * i);
        pid_t child = fork();
        if (child == 0) _exit(sweep() != 0 || ring_length() != LINKS);
        check_child_succeeds(child);
    }
    stop_sweeping(thread);
}

/* For the mostly concurrent mode: the only pointer to a block hops between freed links. */
SCENARIO(a_pointer_moves_among_freed_blocks) {
    enum { LINKS = 50000, SIZE = 3000, CARGO = 1 };
    free_ring(LINKS, 100);
    void *volatile *here = root;
    hidden address = free_leaving_pointer(&here[CARGO], SIZE, 0);
    pthread_t thread = start_sweeping();
    uint64_t seed = 1;
    for (uint64_t until = counters().sweeps + 25; counters().sweeps < until;) {
        void *volatile *there = here;
        for (uint64_t steps = 1 + next_random(&seed) % (LINKS - 1); steps > 0; steps--)
            CHECK((there = *there) != NULL);
        there[CARGO] = here[CARGO];
        here[CARGO] = NULL;
        here = there;
    }
    stop_sweeping(thread);
    CHECK(is_filled(REVEAL(address), 0x5a, SIZE));
}
