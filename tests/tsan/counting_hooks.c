/* Compiled without the sanitizer. Threads take turns, so the atomics need not be atomic. */
#include "counting_hooks.h"

#include <stdatomic.h>
#include <string.h>

#include "arch/machine.h"
#include "base/bits.h"
#include "support.h"

enum { TABLE_BITS = 19, TABLE_LINES = 1 << TABLE_BITS };

static struct line {
    uintptr_t number;
    uint64_t writers;
    unsigned atomics[OPERATION_COUNT];
} lines[TABLE_LINES];
static size_t lines_used;

static _Thread_local uint64_t writer_bit;
static _Thread_local enum operation charged;

void counting_start(unsigned thread) {
    writer_bit = UINT64_C(1) << thread;
}

void counting_charge_to(enum operation operation) {
    charged = operation;
}

struct atomic_counts counting_total(enum operation operation) {
    struct atomic_counts counts = {0};
    for (const struct line *line = lines; line < lines + TABLE_LINES; line++)
        *(count_bits(line->writers) > 1 ? &counts.shared : &counts.private) +=
            line->atomics[operation];
    return counts;
}

static struct line *find_line(uintptr_t number) {
    size_t place = number * UINT64_C(0x9e3779b97f4a7c15) >> (WORD_BITS - TABLE_BITS);
    while (lines[place].number != number && lines[place].number != 0)
        place = (place + 1) % TABLE_LINES;
    if (lines[place].number == 0 && ++lines_used == TABLE_LINES) check_failed("the table has room");
    lines[place].number = number;
    return &lines[place];
}

static void note_write(const void *address, size_t length) {
    if (writer_bit == 0) return;
    uintptr_t start = (uintptr_t)address, end = start + length;
    for (uintptr_t number = start / CACHE_LINE_BYTES; number * CACHE_LINE_BYTES < end; number++)
        find_line(number)->writers |= writer_bit;
}

static void note_atomic(const void *address) {
    if (writer_bit == 0) return;
    find_line((uintptr_t)address / CACHE_LINE_BYTES)->atomics[charged]++;
    note_write(address, 1);
}

/* NOLINTBEGIN(bugprone-macro-parentheses, misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

void __tsan_init(void) {}
void __tsan_func_entry(void *caller) {}
void __tsan_func_exit(void) {}

/* Clang 14 calls libc's own instead, so there such writes go unrecorded. */
#define BULK_HOOK(name, source_type)                                                               \
    void *__tsan_##name(void *target, source_type source, size_t length) {                         \
        note_write(target, length);                                                                \
        return name(target, source, length);                                                       \
    }
BULK_HOOK(memcpy, const void *)
BULK_HOOK(memmove, const void *)
BULK_HOOK(memset, int)

#define PLAIN_HOOKS(bytes)                                                                         \
    void __tsan_read##bytes(void *address) {}                                                      \
    void __tsan_unaligned_read##bytes(void *address) {}                                            \
    void __tsan_write##bytes(void *address) {                                                      \
        note_write(address, bytes);                                                                \
    }                                                                                              \
    void __tsan_unaligned_write##bytes(void *address) {                                            \
        note_write(address, bytes);                                                                \
    }
PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)

#define UPDATE_HOOK(bits, type, name, result)                                                      \
    type __tsan_atomic##bits##_##name(type *address, type value, int order) {                      \
        note_atomic(address);                                                                      \
        type old = *address;                                                                       \
        *address = (result);                                                                       \
        return old;                                                                                \
    }

/* A failed compare-and-swap counts, and so does a sequentially consistent store: on x86-64 both
 * are locked instructions. */
#define ATOMIC_HOOKS(bits, type)                                                                   \
    type __tsan_atomic##bits##_load(const type *address, int order) {                              \
        return *address;                                                                           \
    }                                                                                              \
    void __tsan_atomic##bits##_store(type *address, type value, int order) {                       \
        order == memory_order_seq_cst ? note_atomic(address) : note_write(address, sizeof value);  \
        *address = value;                                                                          \
    }                                                                                              \
    type __tsan_atomic##bits##_compare_exchange_val(type *address, type expected, type value,      \
                                                    int order, int failure_order) {                \
        note_atomic(address);                                                                      \
        type old = *address;                                                                       \
        if (old == expected) *address = value;                                                     \
        return old;                                                                                \
    }                                                                                              \
    UPDATE_HOOK(bits, type, exchange, value)                                                       \
    UPDATE_HOOK(bits, type, fetch_add, (old + value))                                              \
    UPDATE_HOOK(bits, type, fetch_sub, (old - value))                                              \
    UPDATE_HOOK(bits, type, fetch_and, (old & value))                                              \
    UPDATE_HOOK(bits, type, fetch_or, (old | value))
ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)

/* A fence touches no line. */
void __tsan_atomic_thread_fence(int order) {}
/* NOLINTEND(bugprone-macro-parentheses, misc-unused-parameters) */
