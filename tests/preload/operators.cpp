// The rules of new and delete. Built twice: the second time the program replaces the basic pair.
#include <new>

#include "support.h"

static volatile size_t huge = SIZE_MAX / 4;
static int handler_calls, replaced_news, replaced_deletes;

#ifdef REPLACE_BASIC_OPERATORS
static const int replaced = 1;

NOINLINE void *operator new(size_t size) {
    replaced_news++;
    char *block = static_cast<char *>(malloc(size + 16));
    if (block == nullptr) throw std::bad_alloc();
    return block + 16;
}

// NOLINTNEXTLINE(misc-new-delete-overloads)
NOINLINE void operator delete(void *block) noexcept {
    replaced_deletes++;
    if (block != nullptr) free(static_cast<char *>(opaque(block)) - 16);
}
#else
static const int replaced = 0;
#endif

SCENARIO(every_form) {
    const std::align_val_t page{PAGE};
    operator delete(opaque(operator new(0)));
    operator delete (opaque(operator new(10)), size_t{10});
    operator delete(opaque(operator new(10, std::nothrow)), std::nothrow);
    operator delete[](opaque(operator new[](10)));
    operator delete[](opaque(operator new[](10)), size_t{10});
    operator delete[](opaque(operator new[](10, std::nothrow)), std::nothrow);
    CHECK(replaced_news == 6 * replaced && replaced_deletes == 6 * replaced);

    void *aligned[] = {operator new(10, page),
                       operator new(10, page),
                       operator new(10, page, std::nothrow),
                       operator new[](10, page),
                       operator new[](10, page),
                       operator new[](10, page, std::nothrow)};
    for (void *block : aligned) CHECK(reinterpret_cast<uintptr_t>(opaque(block)) % PAGE == 0);
    operator delete(aligned[0], page);
    operator delete(aligned[1], 10, page);
    operator delete(aligned[2], page, std::nothrow);
    operator delete[](aligned[3], page);
    operator delete[](aligned[4], 10, page);
    operator delete[](aligned[5], page, std::nothrow);
}

template <typename Action> static bool throws_bad_alloc(Action action) {
    try {
        opaque(action());
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

SCENARIO(out_of_memory) {
    CHECK(throws_bad_alloc([] { return operator new(huge); }));
    CHECK(throws_bad_alloc([] { return operator new[](huge, std::align_val_t{64}); }));
    CHECK(operator new(huge, std::nothrow) == nullptr);
    CHECK(operator new[](huge, std::align_val_t{64}, std::nothrow) == nullptr);
    if (replaced) return;

    std::set_new_handler([] {
        if (++handler_calls == 3) std::set_new_handler(nullptr);
    });
    CHECK(throws_bad_alloc([] { return operator new(huge); }) && handler_calls == 3);
    std::set_new_handler([] {
        handler_calls++;
        throw std::bad_alloc();
    });
    CHECK(operator new[](huge, std::nothrow) == nullptr &&handler_calls == 4);
}

SCENARIO(wrong_size_is_harmless) {
    char *blocks[100];
    for (char *&block : blocks) block = static_cast<char *>(memset(operator new(24), 7, 24));
    operator delete (blocks[50], size_t{4000});
    for (int i = 0; i < 100; i++) CHECK(i == 50 || is_filled(blocks[i], 7, 24));
}
