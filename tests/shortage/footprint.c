#include "footprint.h"

#include <fcntl.h>
#include <sys/resource.h>

static int limited_resource;
static struct rlimit original;

size_t status_bytes(const char *field) {
    char text[8 * KIB] = "";
    int file = open("/proc/self/status", O_RDONLY);
    CHECK(file >= 0 && read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    const char *line = strstr(text, field);
    CHECK(line != NULL);
    return strtoul(line + strlen(field) + strlen(":"), NULL, 10) * KIB;
}

/* A stack that cannot grow is a SIGSEGV on any allocator. */
static NOINLINE void grow_stack(void) {
    char area[256 * KIB];
    explicit_bzero(area, sizeof area);
}

void limit_growth(const char *limit, size_t room) {
    bool addresses = strcmp(limit, "as") == 0;
    CHECK(addresses || strcmp(limit, "data") == 0);
    grow_stack();
    limited_resource = addresses ? RLIMIT_AS : RLIMIT_DATA;
    CHECK(getrlimit(limited_resource, &original) == 0);
    struct rlimit lower = {status_bytes(addresses ? "VmSize" : "VmData") + room, original.rlim_max};
    CHECK(setrlimit(limited_resource, &lower) == 0);
}

void lift_limit(void) {
    CHECK(setrlimit(limited_resource, &original) == 0);
}

size_t number_argument(int index) {
    char *end;
    size_t number = strtoul(arguments[index], &end, 10);
    CHECK(end != arguments[index] && *end == '\0');
    return number;
}
