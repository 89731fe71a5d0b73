/* Pages that the kernel takes away or moves with the pointer in them. A step gives their bytes,
 * and may add a protection, and "syscall" to go through syscall(). */
#include <climits>
#include <dlfcn.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "../arch/registers.h"
#include "journey.h"

#define CALL(name, ...)                                                                            \
    (pages.step.has("syscall") ? syscall(SYS_##name, __VA_ARGS__) : (long)name(__VA_ARGS__))

enum { WRITABLE = PROT_READ | PROT_WRITE, MOVE_ONTO = MREMAP_MAYMOVE | MREMAP_FIXED };

struct Pages : Place {
    using Disposal = void (*)(Pages &pages);
    Step step;
    char *start;
    size_t bytes, offset;
    Disposal dispose;
    bool readable;

    Pages(Step step, void *memory, size_t offset, Disposal dispose)
        : step(step), start((char *)memory), bytes(step.number()), offset(offset),
          dispose(dispose) {
        CHECK(memory != MAP_FAILED && offset < bytes);
        reveal_at(start + offset, cargo);
        readable = protect_as(step, start, bytes);
    }
    ~Pages() override {
        dispose(*this);
    }
    hidden read() override {
        return readable ? hide_from(start + offset) : cargo;
    }
};

/* The pointer is in the last page, which a mapping that shrinks loses. */
static Place *in_pages(Step step, void *memory, Pages::Disposal dispose) {
    size_t words_from_end = 1 + random_below(PAGE / sizeof(void *));
    return new Pages(step, memory, step.number() - words_from_end * sizeof(void *), dispose);
}

static Place *in_private_pages(Step step, Pages::Disposal dispose) {
    return in_pages(step, map_anonymous(step.number(), MAP_PRIVATE), dispose);
}

static void unmap(Pages &pages) {
    CHECK(CALL(munmap, pages.start, pages.bytes) == 0);
}

PLACE(munmap) {
    return in_private_pages(step, unmap);
}

PLACE(munmap_shared) {
    return in_pages(step, map_anonymous(step.number(), MAP_SHARED), unmap);
}

PLACE(mmap_fixed) {
    return in_private_pages(step, [](Pages &pages) {
        CHECK(CALL(mmap, pages.start, pages.bytes, WRITABLE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0L) == (long)pages.start);
    });
}

PLACE(mremap_shrink) {
    return in_private_pages(step, [](Pages &pages) {
        CHECK(CALL(mremap, pages.start, pages.bytes, pages.bytes - PAGE, 0) == (long)pages.start);
    });
}

PLACE(mremap_onto) {
    return in_private_pages(step, [](Pages &pages) {
        char *other = map_anonymous(pages.bytes, MAP_PRIVATE);
        CHECK(CALL(mremap, other, pages.bytes, pages.bytes, MOVE_ONTO, pages.start) != -1);
    });
}

PLACE(madv_dontneed) {
    return in_private_pages(step, [](Pages &pages) {
        CHECK(CALL(madvise, pages.start, pages.bytes, MADV_DONTNEED) == 0);
    });
}

/* Paging out stands in for memory pressure. The kernel may decline, so the pages are unmapped. */
PLACE(madv_free) {
    return in_private_pages(step, [](Pages &pages) {
        CHECK(CALL(madvise, pages.start, pages.bytes, MADV_FREE) == 0);
        madvise(pages.start, pages.bytes, MADV_PAGEOUT);
        unmap(pages);
    });
}

/* Older kernels remove only writable pages. */
PLACE(madv_remove) {
    return in_pages(step, map_anonymous(step.number(), MAP_SHARED), [](Pages &pages) {
        CHECK(mprotect(pages.start, pages.bytes, WRITABLE) == 0);
        CHECK(CALL(madvise, pages.start, pages.bytes, MADV_REMOVE) == 0);
    });
}

PLACE(shmdt) {
    int segment = shmget(IPC_PRIVATE, step.number(), 0600);
    void *memory = shmat(segment, nullptr, 0);
    CHECK(shmctl(segment, IPC_RMID, nullptr) == 0);
    return in_pages(step, memory, [](Pages &pages) { CHECK(CALL(shmdt, pages.start) == 0); });
}

PLACE(sbrk) {
    sbrk(-(uintptr_t)sbrk(0) % PAGE);
    return in_pages(step, sbrk(step.number()), [](Pages &pages) {
        if (pages.step.has("syscall")) /* brk then tells libc where the break is. */
            CHECK(syscall(SYS_brk, pages.start) == (long)pages.start && brk(pages.start) == 0);
        else
            CHECK(sbrk(-pages.bytes) == pages.start + pages.bytes);
    });
}

/* resize:BYTES lets the kernel choose whether to move the pages; relocate:BYTES makes it. */
struct Remapped : Pages {
    explicit Remapped(Step step)
        : Pages(step, map_anonymous(step.number(), MAP_PRIVATE), 0, unmap) {}
    void move(Step move) override {
        Pages &pages = *this;
        size_t wanted = move.number();
        char *target = move.has("relocate") ? map_anonymous(wanted, MAP_PRIVATE) : nullptr;
        int flags = target != nullptr ? MOVE_ONTO : MREMAP_MAYMOVE;
        start = (char *)CALL(mremap, start, bytes, wanted, flags, target);
        CHECK(start != MAP_FAILED);
        bytes = wanted;
    }
};

PLACE(mremap) {
    return new Remapped(step);
}

struct Module : Place {
    void *handle, *slot;

    Module() {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/.libs/module.so", program_folder());
        CHECK((handle = dlopen(path, RTLD_NOW)) != nullptr);
        CHECK((slot = dlsym(handle, "module_slot")) != nullptr);
        reveal_at(slot, cargo);
    }
    ~Module() override {
        CHECK(dlclose(handle) == 0);
    }
    hidden read() override {
        return hide_from(slot);
    }
};

PLACE(dlclose) {
    return new Module;
}
