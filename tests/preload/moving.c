/* moving WAY SWEEPS: threads keep moving the only pointers to freed blocks, while the main thread
 * sweeps. Prints how many of those blocks were reissued. */
#include <stdatomic.h>

#include "support.h"

enum { MOVERS = 2, BLOCK_BYTES = 7000, TABLE_BYTES = 8 * MIB };
enum { TABLE_SLOTS = TABLE_BYTES / sizeof(uintptr_t) };

/* Not static: the assembly below reads them. */
volatile int moving_stops;
static struct mover {
    volatile hidden address;
    volatile int ready;
    int index;
} movers[MOVERS];

/* Each reveals the address in one place only, sets the flag, and goes on until told to stop. */
typedef void holder(hidden address, volatile int *ready);
holder in_general_register, in_vector_register, in_red_zone;
void through_table(hidden address, volatile int *ready, uintptr_t *table, size_t last_slot);
__asm__(".text\n"
        "in_general_register: not %rdi; movl $1, (%rsi)\n"
        "1: mov %rdi, %r9; xor %edi, %edi; pause; mov %r9, %rdi; xor %r9d, %r9d\n"
        "cmpl $0, moving_stops(%rip); je 1b; xor %edi, %edi; ret\n"

        "in_vector_register: not %rdi; vmovq %rdi, %xmm1; xor %edi, %edi\n"
        "vinsertf128 $1, %xmm1, %ymm2, %ymm9; vpxor %xmm1, %xmm1, %xmm1; movl $1, (%rsi)\n"
        "1: pause; cmpl $0, moving_stops(%rip); je 1b; vzeroall; ret\n"

        "in_red_zone: not %rdi; movl $1, (%rsi)\n"
        "1: xchg %rdi, -120(%rsp); pause; cmpl $0, moving_stops(%rip); je 1b\n"
        "movq $0, -120(%rsp); xor %edi, %edi; ret\n"

        /* Downwards, against the scan, a page and a slot at a time. */
        "through_table: not %rdi; mov %rcx, %rax; mov %rdi, (%rdx,%rax,8); movl $1, (%rsi)\n"
        "1: xor %edi, %edi; xchg %rdi, (%rdx,%rax,8); sub $513, %rax; and %rcx, %rax\n"
        "mov %rdi, (%rdx,%rax,8); xor %edi, %edi; mov $20, %r8d\n"
        "2: pause; dec %r8d; jne 2b; cmpl $0, moving_stops(%rip); je 1b; ret\n");

static void in_heap_table(hidden address, volatile int *ready) {
    through_table(address, ready, calloc(TABLE_SLOTS, sizeof(uintptr_t)), TABLE_SLOTS - 1);
}

static void in_mapped_table(hidden address, volatile int *ready) {
    through_table(address, ready, (uintptr_t *)map_anonymous(TABLE_BYTES, MAP_PRIVATE),
                  TABLE_SLOTS - 1);
}

static void in_shared_table(hidden address, volatile int *ready) {
    through_table(address, ready, (uintptr_t *)map_anonymous(MIB, MAP_SHARED),
                  MIB / sizeof(uintptr_t) - 1);
}

static NOINLINE void reveal_at(void *place, hidden address) {
    *(char *volatile *)place = REVEAL(address);
}

static void by_mremap(hidden address, volatile int *ready) {
    enum { PLACES = 64 };
    /* Far below where the kernel places mappings, so that nothing else moves into the holes. */
    static _Atomic uintptr_t next_area = (uintptr_t)1 << 40;
    char *area = (char *)atomic_fetch_add(&next_area, MIB);
    CHECK(mmap(area, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == area);
    reveal_at(area, address);
    scrub();
    *ready = true;
    for (size_t from = 0, to; !moving_stops; from = to) {
        to = (from + PLACES - 7) % PLACES;
        CHECK(mremap(area + from * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                     area + to * PAGE) != MAP_FAILED);
    }
}

static void by_realloc(hidden address, volatile int *ready) {
    char *block = malloc(64);
    reveal_at(block, address);
    scrub();
    *ready = true;
    for (int turn = 0; !moving_stops; turn++)
        CHECK((block = realloc(block, turn % 2 ? 64 : 1000)) != NULL);
}

/* The kernel copies it to the next slot; then the last is wiped. */
static void by_the_kernel(hidden address, volatile int *ready) {
    uintptr_t *table = (uintptr_t *)map_anonymous(TABLE_BYTES, MAP_PRIVATE);
    int ends[2];
    CHECK(pipe(ends) == 0);
    reveal_at(table, address);
    scrub();
    *ready = true;
    for (size_t from = 0, to; !moving_stops; table[from] = 0, from = to) {
        to = (from - 100 * 513) % TABLE_SLOTS;
        CHECK(write(ends[1], table + from, 8) == 8 && read(ends[0], table + to, 8) == 8);
    }
}

static void *pass_to_new_thread(void *pointer) {
    while (!moving_stops) {
        pthread_t next;
        if (pthread_create(&next, NULL, pass_to_new_thread, pointer) != 0) continue;
        pthread_detach(next);
        break;
    }
    return NULL;
}

static void through_new_threads(hidden address, volatile int *ready) {
    pass_to_new_thread(REVEAL(address));
    *ready = true;
}

static void *move(void *argument) {
#define WAY(function)                                                                              \
    { #function, function }
    static const struct {
        const char *name;
        holder *hold;
    } ways[] = {WAY(in_general_register), WAY(in_vector_register), WAY(in_red_zone),
                WAY(in_heap_table),       WAY(in_mapped_table),    WAY(in_shared_table),
                WAY(by_mremap),           WAY(by_realloc),         WAY(by_the_kernel),
                WAY(through_new_threads)};
    struct mover *mover = argument;
    const char *name = arguments[0];
    if (strcmp(name, "table_and_registers") == 0)
        name = mover->index == 0 ? "in_heap_table" : "in_general_register";
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(ways[i].name, name) == 0) ways[i].hold(mover->address, &mover->ready);
    mover->ready = true;
    return NULL;
}

static NOINLINE int count_reissued(void) {
    enum { TRIES = 64 };
    static hidden blocks[TRIES];
    int reissued = 0;
    for (int i = 0; i < TRIES; i++) {
        blocks[i] = HIDE(malloc(BLOCK_BYTES));
        for (int mover = 0; mover < MOVERS; mover++) reissued += blocks[i] == movers[mover].address;
    }
    for (int i = 0; i < TRIES; i++) free(REVEAL(blocks[i]));
    return reissued;
}

SCENARIO(moving) {
    if (!__builtin_cpu_supports("avx")) skip("no AVX");
    sweep();
    for (int i = 0; i < MOVERS; i++) {
        movers[i] = (struct mover){HIDE(malloc(BLOCK_BYTES)), .index = i};
        scrub();
        start_thread(move, &movers[i]);
        while (!movers[i].ready) usleep(1000);
        free(REVEAL(movers[i].address));
    }
    int reissued = 0;
    for (long sweeps = strtol(arguments[1], NULL, 10); sweeps > 0 && reissued == 0; sweeps--) {
        scrub();
        CHECK(sweep() == 0);
        reissued = count_reissued();
    }
    /* On a slow machine, pacing that rose with the quarantine would run away here. */
    if (strcmp(arguments[0], "by_realloc") == 0) CHECK(peak_resident_bytes() < 96 * MIB);
    puts(reissued > 0 ? "reissued" : "withheld");
    moving_stops = true;
}

SCENARIO(moving_in_child) {
    churn(24 * MIB);
    pid_t child = fork();
    child == 0 ? scenario_moving() : check_child_succeeds(child);
}
