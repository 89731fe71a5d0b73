/* A journey carries the only pointer to a freed block, the victim, from place to place. */
#pragma once

#include "../preload/support.h"

/* One word of the command line, such as munmap:8192:none:syscall. Its parts have no order. */
struct Step {
    const char *text;
    bool has(const char *part) const;
    /* The first part that is a number, or 0. */
    size_t number() const;
};

/* The constructor puts the cargo in the place, and the destructor gets rid of it there. */
struct Place {
    virtual ~Place() = default;
    /* What the place holds, as the program would get it back. */
    virtual hidden read() = 0;
    /* A move within the place, such as a container's growth. */
    virtual void move(Step step);
    static void *operator new(size_t bytes);
    static void operator delete(void *place);
};

void add_place(const char *name, Place *(*enter)(Step step)) noexcept;
#define PLACE(name)                                                                                \
    static Place *enter_##name(Step step);                                                         \
    __attribute__((constructor)) static void add_##name() {                                        \
        add_place(#name, enter_##name);                                                            \
    }                                                                                              \
    static Place *enter_##name([[maybe_unused]] Step step)

/* victim.cpp */

/* The pointer with its offset and tag, and without the tag. A control's point to a static decoy. */
extern hidden cargo, untagged_cargo;
void allocate_victim(size_t bytes, size_t offset, uintptr_t tag, bool is_control);
void free_victim();
/* Every allocation of the program passes through here. */
void *checked(void *block, size_t bytes);
bool was_reissued();
/* Both allocate blocks of the victim's size. The first is cheap enough to follow every sweep. */
void look_for_victim();
void search_for_victim();

/* sweeps.cpp */

enum { BALLAST_BYTES = 2 * MIB };
/* Written memory that lies below all other, so that a sweep comes to it first. */
extern char *ballast;
void map_ballast();
void start_sweeping();
void stop_sweeping();
unsigned sweeps_begun();
/* Returns that far into the next sweep, going by the length of the last. */
void await_moment(size_t percent);

/* interpreter.cpp */

/* Two words in the outermost frame. */
extern void **stack_slots;
const char *program_folder();
/* The same sequence in every run. */
size_t random_below(size_t limit);
/* Overwrites the stray copies in this thread's scratch registers and dead stack. */
void wipe_strays();
/* Applies the step's "none" or "readonly". Returns whether the pages can still be read. */
bool protect_as(Step step, void *start, size_t bytes);
