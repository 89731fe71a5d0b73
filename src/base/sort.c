/* Heapsort. */
#include "base/sort.h"

#include <string.h>

static void swap(char *one, char *other, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, one + done, sizeof word);
        memcpy(one + done, other + done, sizeof word);
        memcpy(other + done, &word, sizeof word);
    }
}

static void sift_down(char *items, size_t parent, size_t count, size_t size,
                      sort_precedes *precedes) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && precedes(items + child * size, items + (child + 1) * size))
            child++;
        if (!precedes(items + parent * size, items + child * size)) return;
        swap(items + parent * size, items + child * size, size);
    }
}

void sort_items(void *items, size_t count, size_t size, sort_precedes *precedes) {
    for (size_t parent = count / 2; parent-- > 0;) sift_down(items, parent, count, size, precedes);
    while (count-- > 1) {
        swap(items, (char *)items + count * size, size);
        sift_down(items, 0, count, size, precedes);
    }
}
