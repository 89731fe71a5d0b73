/* The calls that -fsanitize=thread puts in place of each atomic operation, and before each plain
 * access. Real memory always holds the latest value; older ones are kept here. */
#include <string.h>

#include "checker.h"

enum {
    TABLE_SLOTS = 4096,
    MOST_WRITES = 4096,
    MOST_RACY_WORDS = 8,
    /* This many loads in a row by one site, of one value, are taken for a spin loop. */
    SPIN_LOADS = 4,
};

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* Known by its first byte, so accesses that overlap without starting together never meet. */
static struct location {
    const volatile void *address;
    struct plain_location *plain;
    struct atomic_location *atomic;
    size_t atomic_bytes;
    uint64_t values[STORES_REMEMBERED];
} table[TABLE_SLOTS], *in_use[TABLE_SLOTS / 2];

static struct write {
    volatile void *address;
    size_t bytes;
    uint64_t old_value;
} writes[MOST_WRITES];

static struct recent {
    struct load {
        uintptr_t site;
        const struct location *location;
        uint64_t value;
    } load;
    unsigned repeats;
    bool has_updated; /* Its last atomic write was a sequentially consistent update. */
} recent[MOST_THREADS];

/* Some architectures have the page size in this atomic. It never changes, so it is not checked. */
extern unsigned machine_known_page_shift __attribute__((weak));

static const void *racy_words[MOST_RACY_WORDS];
static size_t location_count, write_count, racy_count;

/* Little-endian, as both architectures are. */
static uint64_t read_memory(const volatile void *address, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, (const void *)address, bytes);
    return value;
}

static void note_write(volatile void *address, size_t bytes) {
    CHECK(write_count < MOST_WRITES);
    writes[write_count++] = (struct write){address, bytes, read_memory(address, bytes)};
}

static struct location *location_at(const volatile void *address) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    size_t slot = ((uintptr_t)address * golden_ratio >> 32) % TABLE_SLOTS;
    while (table[slot].address != NULL && table[slot].address != address)
        slot = (slot + 1) % TABLE_SLOTS;
    if (table[slot].address == NULL) {
        CHECK(location_count < COUNT_OF(in_use));
        table[slot].address = address;
        in_use[location_count++] = &table[slot];
    }
    return &table[slot];
}

void hooks_end_execution(void) {
    while (write_count > 0) {
        const struct write *write = &writes[--write_count];
        memcpy((void *)write->address, &write->old_value, write->bytes);
    }
    while (location_count > 0) {
        struct location *location = in_use[--location_count];
        if (location->plain != NULL) search_delete_plain(location->plain);
        if (location->atomic != NULL) search_delete_atomic(location->atomic);
        *location = (struct location){0};
    }
    memset(recent, 0, sizeof recent);
}

/* Atomic operations. */

struct access {
    uintptr_t site;
    volatile void *address;
    size_t bytes;
    int order;
};

static struct location *begin_atomic(struct access *access) {
    access->order = site_order(access->site, access->order);
    offer_switch();
    struct location *location = location_at(access->address);
    if (location->atomic == NULL) {
        unsigned store;
        location->atomic = search_new_atomic(&store);
        location->atomic_bytes = access->bytes;
        location->values[store] = read_memory(access->address, access->bytes);
    }
    CHECK(location->plain == NULL && location->atomic_bytes == access->bytes);
    return location;
}

/* A spinning thread sleeps until the next store, which leaves a finite number of executions. */
static void sleep_if_spinning(struct load load, uint64_t latest) {
    struct recent *own = &recent[running_thread];
    own->repeats = memcmp(&own->load, &load, sizeof load) == 0 ? own->repeats + 1 : 1;
    own->load = load;
    if (own->repeats < SPIN_LOADS) return;
    own->repeats = 0;
    load.value == latest ? sleep_on(load.location) : search_expire_old_values();
}

static uint64_t load(struct access access) {
    if (!is_checking || access.address == &machine_known_page_shift)
        return read_memory(access.address, access.bytes);
    /* What arch/ordering.h promises, on the terms that it states. */
    if (site_follows_update(access.site) && recent[running_thread].has_updated &&
        site_order(access.site, access.order) == __ATOMIC_SEQ_CST)
        make_fence(__ATOMIC_SEQ_CST);
    struct location *location = begin_atomic(&access);
    uint64_t value = location->values[search_load(location->atomic, access.order)];
    uint64_t latest = read_memory(access.address, access.bytes);
    note_step(access.site, value == latest ? "load" : "STALE load", access.address, value);
    sleep_if_spinning((struct load){access.site, location, value}, latest);
    return value;
}

static void commit(struct access access, struct location *location, uint64_t value, bool updates) {
    note_write(access.address, access.bytes);
    memcpy((void *)access.address, &value, access.bytes);
    value = read_memory(access.address, access.bytes);
    location->values[(updates ? search_update : search_store)(location->atomic, access.order)] =
        value;
    note_step(access.site, updates ? "update" : "store", access.address, value);
    recent[running_thread] =
        (struct recent){.has_updated = updates && access.order == __ATOMIC_SEQ_CST};
    wake_sleepers(location, MOST_THREADS);
}

static void store(struct access access, uint64_t value) {
    if (is_checking) {
        struct location *location = begin_atomic(&access);
        commit(access, location, value, false);
    } else {
        memcpy((void *)access.address, &value, access.bytes);
    }
}

enum operation { EXCHANGE, ADD, SUBTRACT, AND, OR };

static uint64_t apply(enum operation operation, uint64_t old, uint64_t operand) {
    const uint64_t results[] = {operand, old + operand, old - operand, old & operand,
                                old | operand};
    return results[operation];
}

static uint64_t update(struct access access, enum operation operation, uint64_t operand) {
    if (!is_checking || site_order(access.site, access.order) == ORDER_SPLIT) {
        uint64_t old = load(access);
        store(access, apply(operation, old, operand));
        return old;
    }
    struct location *location = begin_atomic(&access);
    uint64_t old = read_memory(access.address, access.bytes);
    commit(access, location, apply(operation, old, operand), true);
    return old;
}

static uint64_t compare_exchange(struct access access, uint64_t expected, uint64_t wanted,
                                 int failure_order) {
    struct location *location = is_checking ? begin_atomic(&access) : NULL;
    uint64_t old = read_memory(access.address, access.bytes);
    if (old == expected)
        location != NULL ? commit(access, location, wanted, true) : store(access, wanted);
    else if (location != NULL)
        search_failed_update(location->atomic, site_order(access.site, failure_order));
    return old;
}

#define ACCESS ((struct access){CALLER, address, sizeof *address, order})
#define UPDATE_HOOK(bits, name, operation)                                                         \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t operand,   \
                                                int order) {                                       \
        return update(ACCESS, operation, operand);                                                 \
    }
#define ATOMIC_HOOKS(bits)                                                                         \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *address, int order) {                \
        return load(ACCESS);                                                                       \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value, int order) {   \
        store(ACCESS, value);                                                                      \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t expected, uint##bits##_t wanted, int order,        \
        int failure_order) {                                                                       \
        return compare_exchange(ACCESS, expected, wanted, failure_order);                          \
    }                                                                                              \
    UPDATE_HOOK(bits, exchange, EXCHANGE)                                                          \
    UPDATE_HOOK(bits, fetch_add, ADD)                                                              \
    UPDATE_HOOK(bits, fetch_sub, SUBTRACT)                                                         \
    UPDATE_HOOK(bits, fetch_and, AND)                                                              \
    UPDATE_HOOK(bits, fetch_or, OR)

ATOMIC_HOOKS(8)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int order) {
    if (!is_checking) return;
    make_fence(site_order(CALLER, order));
    note_step(CALLER, "fence", NULL, 0);
}

/* Plain accesses. */

void model_allow_races(const void *word) {
    CHECK(racy_count < MOST_RACY_WORDS);
    racy_words[racy_count++] = word;
}

static bool is_racy(const void *address) {
    for (size_t i = 0; i < racy_count; i++)
        if (racy_words[i] == address) return true;
    return false;
}

static void access_plainly(uintptr_t site, const void *address, size_t bytes, bool is_write) {
    if (!is_checking || is_private(address) || (!is_write && is_racy(address))) return;
    struct location *location = location_at(address);
    CHECK(location->atomic == NULL);
    if (location->plain == NULL) location->plain = search_new_plain();
    if (is_write) note_write((void *)address, bytes);
    if (!search_is_race(location->plain, is_write)) return;
    note_step(site, is_write ? "plain write" : "plain read", address, 0);
    report_fault("data race");
}

#define PLAIN_HOOKS(kind, bytes)                                                                   \
    void __tsan_##kind##read##bytes(const void *address) {                                         \
        access_plainly(CALLER, address, bytes, false);                                             \
    }                                                                                              \
    void __tsan_##kind##write##bytes(void *address) {                                              \
        access_plainly(CALLER, address, bytes, true);                                              \
    }

PLAIN_HOOKS(, 1)
PLAIN_HOOKS(, 2)
PLAIN_HOOKS(, 4)
PLAIN_HOOKS(, 8)
PLAIN_HOOKS(unaligned_, 2)
PLAIN_HOOKS(unaligned_, 4)
PLAIN_HOOKS(unaligned_, 8)

void __tsan_read16(const uint64_t *address) {
    for (size_t i = 0; i < 2; i++) access_plainly(CALLER, address + i, sizeof *address, false);
}

void __tsan_write16(uint64_t *address) {
    for (size_t i = 0; i < 2; i++) access_plainly(CALLER, address + i, sizeof *address, true);
}

static void write_piece(uintptr_t site, char *address, size_t bytes, uint64_t value) {
    if (is_racy(address)) {
        store((struct access){site, address, bytes, __ATOMIC_RELAXED}, value);
        return;
    }
    access_plainly(site, address, bytes, true);
    memcpy(address, &value, bytes);
}

void *__tsan_memset(char *to, int byte, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t))
        write_piece(CALLER, to + done, smaller(bytes - done, sizeof(uint64_t)),
                    UINT64_MAX / UINT8_MAX * (uint8_t)byte);
    return to;
}

void *__tsan_memcpy(char *to, const char *from, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        size_t piece = smaller(bytes - done, sizeof(uint64_t));
        access_plainly(CALLER, from + done, piece, false);
        write_piece(CALLER, to + done, piece, read_memory(from + done, piece));
    }
    return to;
}

void __tsan_init(void) {}

void __tsan_func_entry(void *caller) {
    (void)caller;
}

void __tsan_func_exit(void) {}
