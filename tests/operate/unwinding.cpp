/* origins=1 in C++, where the runtime has an unwinder of its own. */
#include <link.h>
#include <stdexcept>
#include <vector>

#include "../preload/support.h"

static int *volatile stale_element;

static NOINLINE void grow(std::vector<int> &numbers) {
    numbers.resize(5000); /* at: growth */
}

SCENARIO(vector) {
    std::vector<int> numbers(100); /* at: construction */
    stale_element = &numbers[3];
    grow(numbers);
    scrub();
}

extern "C" void __register_frame(const void *frames);

static int register_own_frames(dl_phdr_info *program, size_t, void *) {
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        if (program->dlpi_phdr[i].p_type != PT_GNU_EH_FRAME) continue;
        /* Four bytes of encodings, then the distance to the frames. */
        const char *field = (const char *)program->dlpi_addr + program->dlpi_phdr[i].p_vaddr + 4;
        __register_frame(field + *(const int32_t *)field);
    }
    return 1;
}

/* As with a JIT compiler: the next throw calls malloc with the shared unwinder's lock held. */
SCENARIO(registered_frames) {
    dl_iterate_phdr(register_own_frames, nullptr);
    try {
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        puts(error.what());
    }
}
