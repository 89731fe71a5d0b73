/* Shared by the end-to-end programs. They do not link the library, so that each also runs on
 * glibc's allocator as a control. A program is a set of scenarios, chosen by its first argument. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../arch/machine.h"
#include "minesweeper.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define NOINLINE __attribute__((noinline))

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);
__attribute__((noreturn)) void skip(const char *reason);

/* The arguments after the scenario's name. */
extern char **arguments;
void add_scenario(const char *name, void (*run)(void));
#define SCENARIO(name)                                                                             \
    static void scenario_##name(void);                                                             \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        add_scenario(#name, scenario_##name);                                                      \
    }                                                                                              \
    static void scenario_##name(void)

/* An address in a form that no sweep recognises. */
typedef uintptr_t hidden;
#define HIDE(pointer) (~(uintptr_t)(pointer))
#define REVEAL(address) ((char *)~(address))

/* Keeps the compiler from reasoning about a pointer. */
void *opaque(void *pointer);
/* Overwrites the stray copies that earlier calls left on the stack and in scratch registers. */
void scrub(void);

bool is_protected(void);
/* Without the library, these do nothing and read zeros. */
int sweep(void);
struct minesweeper_counters counters(void);

/* Allocates and frees this much in small blocks. */
void churn(size_t bytes);
/* Allocates a block, fills it, stores its address plus `offset` in the slot, and frees it. */
hidden free_leaving_pointer(void *volatile *slot, size_t size, size_t offset);
/* Leaks a block. An empty slab may go to another class, where is_reissued would not find it. */
void keep_slab_of(size_t size);
/* Sweeps, then allocates until the address comes back or it is plain that it will not. */
bool is_reissued(hidden address, size_t size);
/* A pinned block is withheld; an unpinned one is reissued, unless nothing is being released. */
void check_guarantee(void);

bool is_filled(const void *block, int byte, size_t size);
bool is_readable(const void *address);
size_t resident_bytes(void);
size_t peak_resident_bytes(void);
/* Counts the entries of a folder of /proc, or the lines of a file. */
size_t count_entries(const char *path);
size_t count_lines(const char *path);
char *map_anonymous(size_t size, int flags);
/* Rounds up. */
size_t whole_pages(size_t size);
/* The power of two below which the kernel places mappings that come with no hint. */
uintptr_t usual_address_limit(void);

pthread_t start_thread(void *(*run)(void *), void *argument);
void *join_thread(pthread_t thread);
/* Churns in another thread until stopped. */
void start_churner(void);
void stop_churner(void);
void check_child_succeeds(pid_t child);
uint64_t next_random(uint64_t *state);

#ifdef __cplusplus
}
#endif
