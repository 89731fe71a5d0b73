#include "chain.h"

#include <malloc.h>

enum { FILLING = 0xc3 };

static hidden *link_in(hidden block) {
    return (hidden *)REVEAL(block);
}

void chain_grow(struct chain *chain, size_t usable_bytes) {
    while (chain->usable_bytes < usable_bytes) {
        errno = 0;
        hidden *block = opaque(malloc(chain->size));
        if (block == NULL) {
            CHECK(errno == ENOMEM);
            return;
        }
        if (chain->filled) memset(block, FILLING, chain->size);
        *block = chain->newest;
        chain->newest = HIDE(block);
        chain->count++;
        CHECK(malloc_usable_size(block) >= chain->size);
        chain->usable_bytes += malloc_usable_size(block);
    }
}

static void free_linked(struct chain *chain, hidden *link) {
    hidden *block = link_in(*link);
    *link = *block;
    chain->count--;
    chain->usable_bytes -= malloc_usable_size(block);
    free(block);
}

void chain_free_newest(struct chain *chain, size_t count) {
    while (count-- > 0) free_linked(chain, &chain->newest);
}

void chain_thin(struct chain *chain, size_t period) {
    hidden *link = &chain->newest;
    for (size_t index = 0, count = chain->count; index < count; index++) {
        if (index % period == 0)
            link = link_in(*link);
        else
            free_linked(chain, link);
    }
}

void chain_check(const struct chain *chain) {
    size_t count = 0;
    for (hidden block = chain->newest; block != 0; block = *link_in(block)) {
        CHECK(++count <= chain->count);
        CHECK(!chain->filled || is_filled(link_in(block) + 1, FILLING, chain->size - sizeof block));
    }
    CHECK(count == chain->count);
}
