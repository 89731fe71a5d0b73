/* Attributes and address arithmetic that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
/* On data declarations: saves a load through the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
#define NOINLINE __attribute__((noinline))
#define FAST_PATH static inline __attribute__((always_inline))
/* Initial-exec, because the other TLS models call malloc on first use. */
#define THREAD_LOCAL HIDDEN __attribute__((tls_model("initial-exec"))) _Thread_local
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define load_relaxed(location) atomic_load_explicit(location, memory_order_relaxed)
#define store_relaxed(location, value) atomic_store_explicit(location, value, memory_order_relaxed)

/* The addresses from `start` up to, but not including, `end`. */
struct span {
    uintptr_t start, end;
};

static inline bool span_holds(struct span span, uintptr_t address) {
    return address >= span.start && address < span.end;
}

static inline size_t align_down(size_t value, size_t power_of_two) {
    return value & ~(power_of_two - 1);
}

static inline size_t align_up(size_t value, size_t power_of_two) {
    return align_down(value + power_of_two - 1, power_of_two);
}

static inline bool is_power_of_two(size_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

/* The value must not be zero. */
static inline size_t highest_power_of_two(size_t value) {
    return (SIZE_MAX / 2 + 1) >> __builtin_clzl(value);
}

static inline size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

static inline size_t larger(size_t one, size_t other) {
    return one > other ? one : other;
}
