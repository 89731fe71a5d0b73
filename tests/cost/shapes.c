#include "shapes.h"

size_t number_argument(int index) {
    return strtoul(arguments[index], NULL, 10);
}

bool argument_is(int index, const char *word) {
    return strcmp(arguments[index], word) == 0;
}

void print_figure(size_t figure) {
    printf("%zu\n", figure);
    CHECK(fflush(stdout) == 0);
}

void load_heap(size_t bytes) {
    enum { SIZE = 250 };
    for (size_t done = 0; done < bytes; done += SIZE) opaque(memset(opaque(malloc(SIZE)), 1, SIZE));
}

size_t resident_pages_of(const void *start, size_t size) {
    static unsigned char in_core[1024];
    size_t resident = 0;
    CHECK(size / PAGE <= sizeof in_core && mincore((void *)start, size, in_core) == 0);
    for (size_t page = 0; page < size / PAGE; page++) resident += in_core[page] & 1;
    return resident;
}

size_t kibibytes_in(const char *path, const char *label) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    CHECK(file != NULL && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    const char *field = strstr(text, label);
    CHECK(field != NULL);
    return strtoul(field + strlen(label), NULL, 10);
}
