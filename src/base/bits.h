/* Bitmaps, as arrays of 64-bit words. */
#pragma once

#include "base/compiler.h"

enum { WORD_BITS = 64 };

/* The word must not be zero. */
FAST_PATH size_t lowest_bit(uint64_t word) {
    return (unsigned)__builtin_ctzll(word);
}

FAST_PATH size_t count_bits(uint64_t word) {
    return (unsigned)__builtin_popcountll(word);
}

/* The bits, in the word that holds bit `first`, from there up to `end`. */
FAST_PATH uint64_t bitmap_word_mask(size_t first, size_t end) {
    uint64_t from = UINT64_MAX << (first % WORD_BITS);
    return end - align_down(first, WORD_BITS) < WORD_BITS
               ? from & ~(UINT64_MAX << (end % WORD_BITS))
               : from;
}

/* The first bit of the word after the one that holds `bit`. */
FAST_PATH size_t bitmap_next_word(size_t bit) {
    return align_down(bit, WORD_BITS) + WORD_BITS;
}
