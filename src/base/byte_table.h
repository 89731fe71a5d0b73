/* Long runs in a table of bytes that other threads use too. They go a word at a time, since a block
 * of a gibibyte has a quarter of a million pages. All accesses are relaxed. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

/* Tables start on a word boundary. */
typedef _Atomic uint8_t byte_table[];

static inline bool byte_table_has_word_at(size_t index, size_t end) {
    return index % sizeof(uint64_t) == 0 && end - index >= sizeof(uint64_t);
}

static inline uint64_t byte_repeated(uint8_t byte) {
    return UINT64_MAX / UINT8_MAX * byte;
}

static inline void byte_table_fill(byte_table table, size_t index, size_t end, uint8_t value) {
    while (index < end) {
        for (; byte_table_has_word_at(index, end); index += sizeof(uint64_t))
            store_relaxed((_Atomic uint64_t *)&table[index], byte_repeated(value));
        if (index < end) store_relaxed(&table[index++], value);
    }
}

/* The first entry whose bits under the mask differ from the value, or `end`. */
static inline size_t byte_table_skip(byte_table table, size_t index, size_t end, uint8_t mask,
                                     uint8_t value) {
    for (; index < end; index++) {
        while (byte_table_has_word_at(index, end) &&
               (load_relaxed((_Atomic uint64_t *)&table[index]) & byte_repeated(mask)) ==
                   byte_repeated(value))
            index += sizeof(uint64_t);
        if (index == end || (load_relaxed(&table[index]) & mask) != value) return index;
    }
    return end;
}
