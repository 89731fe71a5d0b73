#include "space/size_class.h"

#include "config/options.h"

#define DOUBLING(from) (from) / 4 * 5, (from) / 4 * 6, (from) / 4 * 7, (from)*2

/* Programs often ask for a power of two, which the spare byte would push a quarter higher.
 * So each has a close neighbour, which also has room for a small header. */
/* clang-format off */
uint16_t class_sizes[CLASS_COUNT] = {
    0, 16, 32, 48, 64, DOUBLING(64),
    144, DOUBLING(128),
    272, DOUBLING(256),
    528, DOUBLING(512),
    1088, DOUBLING(1024),
    2112, DOUBLING(2048),
    4160, DOUBLING(4096),
    8256, 10240, 12288, LARGEST_SMALL_SIZE,
};
/* clang-format on */

uint8_t class_by_granules[LARGEST_SMALL_SIZE / GRANULE_BYTES];
size_t class_padding;

void size_classes_start(void) {
    unsigned size_class = FIRST_CLASS;
    class_padding = options.dangling == DANGLING_POISON ? GRANULE_BYTES : 0;
    for (size_t request = 0; request + class_padding < LARGEST_SMALL_SIZE;
         request += GRANULE_BYTES) {
        while (request + class_padding >= class_sizes[size_class]) size_class++;
        class_by_granules[request / GRANULE_BYTES] = (uint8_t)size_class;
    }
}
