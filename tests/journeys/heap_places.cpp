/* Blocks that are freed or cut short with the pointer in them, and containers that move it. */
#include <deque>
#include <unordered_map>
#include <vector>

#include "../arch/registers.h"
#include "journey.h"

struct Block : Place {
    using Disposal = void (*)(char *block, size_t bytes);
    char *block;
    size_t bytes;
    Disposal dispose;
    bool readable = true;

    Block(void *memory, size_t bytes, Disposal dispose)
        : block((char *)checked(memory, bytes)), bytes(bytes), dispose(dispose) {
        reveal_at(last_word(), cargo);
    }
    ~Block() override {
        dispose(block, bytes);
    }
    char *last_word() const {
        return block + bytes - sizeof(void *);
    }
    hidden read() override {
        return readable ? hide_from(last_word()) : cargo;
    }
};

static void free_block(char *block, size_t) {
    free(block);
}

PLACE(free) {
    return new Block(malloc(step.number()), step.number(), free_block);
}

PLACE(free_pages) {
    auto *place = new Block(aligned_alloc(PAGE, step.number()), step.number(), free_block);
    place->readable = protect_as(step, place->block, place->bytes);
    return place;
}

PLACE(delete) {
    return new Block(operator new(step.number()), step.number(),
                     [](char *block, size_t) { operator delete(block); });
}

PLACE(realloc_shrink) {
    return new Block(malloc(step.number()), step.number(), [](char *block, size_t bytes) {
        free(checked(realloc(block, bytes / 2), bytes / 2));
    });
}

/* The containers' move is resize:BYTES. */
struct Reallocated : Place {
    void *block = checked(malloc(sizeof(void *)), sizeof(void *));

    Reallocated() {
        reveal_at(block, cargo);
    }
    ~Reallocated() override {
        free(block);
    }
    hidden read() override {
        return hide_from(block);
    }
    void move(Step step) override {
        block = checked(realloc(block, step.number()), step.number());
    }
};

PLACE(realloc) {
    return new Reallocated;
}

template <class Item> struct Checked : std::allocator<Item> {
    template <class Other> struct rebind { using other = Checked<Other>; };
    Checked() = default;
    template <class Other> Checked(const Checked<Other> &) {}
    Item *allocate(size_t count) {
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): some items are pointers. */
        return (Item *)checked(std::allocator<Item>::allocate(count), count * sizeof(Item));
    }
};

using Vector = std::vector<void *, Checked<void *>>;
using Deque = std::deque<void *, Checked<void *>>;
using Map = std::unordered_map<size_t, void *, std::hash<size_t>, std::equal_to<>,
                               Checked<std::pair<const size_t, void *>>>;

static void resize(Vector &items, size_t bytes) {
    items.resize(bytes / sizeof(void *));
    items.shrink_to_fit();
}

/* The pointer goes to the back of the queue, and all before it is served. */
static void resize(Deque &items, size_t bytes) {
    items.resize(bytes / sizeof(void *));
    items.push_back(items.front());
    while (items.size() > 1) items.pop_front();
}

/* A rehash leaves the nodes where they are, so this also replaces the map with a copy. */
static void resize(Map &items, size_t bytes) {
    enum { BYTES_PER_KEY = 64 };
    for (auto item = items.begin(); item != items.end();)
        item = item->first == 0 ? std::next(item) : items.erase(item);
    for (size_t key = 1; key < bytes / BYTES_PER_KEY; key++) items[key] = nullptr;
    items = Map(items);
}

template <class Items> struct Container : Place {
    Items items = Items(1);

    Container() {
        reveal_at(&items[0], cargo);
    }
    hidden read() override {
        return hide_from(&items[0]);
    }
    void move(Step step) override {
        resize(items, step.number());
    }
};

PLACE(vector) {
    return new Container<Vector>;
}

PLACE(deque) {
    return new Container<Deque>;
}

PLACE(unordered_map) {
    return new Container<Map>;
}
