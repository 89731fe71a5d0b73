/* The backend on stock jemalloc 5.3: an arena for slabs and small blocks, and one for large blocks.
 * jemalloc's automatic caches are never used: they lie in memory that sweeps read, and keep stale
 * pointers. */
#include "backend/backend.h"

#include <string.h>

#include "backend/extent_hooks.h"
#include "backend/huge_pages.h"
#include "backend/jemalloc_copy.h"
#include "backend/linked_imports.h"
#include "backend/spares.h"
#include "backend/started.h"
#include "base/text.h"
#include "config/options.h"
#include "elf/dependencies.h"
#include "os/lock.h"
#include "space/pages.h"
#include "space/size_class.h"

/* A sweep returns long runs at once, which by default jemalloc would not cut short blocks from.
 * We never count on its purging to zero, and its trial of that crashes if memory is short. */
#define SETTINGS "narenas:1,tcache:false,lg_extent_max_active_fit:32,trust_madvise:true"
/* A small heap, and the records that jemalloc maps before it, some twice to align them. */
#define SMALL_PROCESS_BYTES (SMALL_HEAP_BYTES + 16 * MIB)
#define MOST_EARLY_LARGE_BYTES (120 * KIB)

static struct jemalloc_copy je;

struct arena {
    unsigned index;
    _Atomic int flags; /* Zero until it exists. */
};

static struct arena small_arena, large_arena;
static struct lock arenas_lock;
/* jemalloc is built for one page size, which may be longer than the kernel's: Debian's is 64 KiB on
 * AArch64. From four of those pages on, an allocation is an extent of its own, with a page of
 * padding. Shorter ones share an extent, even if they are large blocks to us. */
static size_t own_page_bytes, least_extent_bytes, extent_padding, slab_bytes;
/* MALLOC_CONF can make jemalloc fill blocks, and then their pages must be open. */
static bool fills_blocks;
static atomic_bool small_arena_has_large;

static bool arena_control(const struct arena *arena, const char *name, void *value, size_t size) {
    struct text path;
    text_clear(&path);
    text_add(&path, "arena.");
    text_add_decimal(&path, arena->index);
    text_add(&path, name);
    return je.mallctl(path.bytes, NULL, NULL, value, size) == 0;
}

/* The hooks that create an arena go on serving its metadata after they are replaced. */
static bool create_arena(struct arena *arena, extent_hooks_t *hooks) {
    extent_hooks_t *first_hooks = &metadata_hooks;
    size_t size = sizeof arena->index;
    if (je.mallctl("arenas.create", &arena->index, &size, &first_hooks, sizeof(void *)) != 0 ||
        !arena_control(arena, ".extent_hooks", &hooks, sizeof(void *)))
        return false;
    arena->flags = MALLOCX_ARENA(arena->index) | MALLOCX_TCACHE_NONE;
    return true;
}

static bool read_setting(const char *name, void *value, size_t size) {
    return je.mallctl(name, value, &size, NULL, 0) == 0;
}

static void read_settings(void) {
    bool zero = false, cache_oblivious = true;
    const char *junk = "false";
    read_setting("opt.zero", &zero, sizeof zero);
    read_setting("opt.junk", &junk, sizeof(void *));
    read_setting("opt.cache_oblivious", &cache_oblivious, sizeof cache_oblivious);
    fills_blocks = zero || strcmp(junk, "false") != 0;
    own_page_bytes = PAGE_BYTES;
    read_setting("arenas.page", &own_page_bytes, sizeof own_page_bytes);
    least_extent_bytes = 4 * own_page_bytes;
    read_setting("arenas.lextent.0.size", &least_extent_bytes, sizeof least_extent_bytes);
    extent_padding = cache_oblivious ? own_page_bytes : 0;
}

/* For a size that jemalloc has rounded, or for the span that this gives. */
size_t backend_large_padding(size_t span) {
    return span >= least_extent_bytes ? extent_padding : 0;
}

static size_t with_padding(size_t size) {
    return size + backend_large_padding(size);
}

/* Earlier releases send an arena's metadata through its current hooks, into the heap, where it
 * would pin every block. The setting that keeps them apart came with this control. */
static bool keeps_metadata_apart(void) {
    size_t control[2], length = COUNT_OF(control);
    return je.mallctlnametomib("experimental.arenas_create_ext", control, &length) == 0;
}

/* With its padding, a slab should leave the next frame free for another. If none can, the padding
 * costs a frame of addresses whatever the size. */
static void choose_slab_bytes(void) {
    for (slab_bytes = FRAME_BYTES; slab_bytes > FRAME_BYTES / 2; slab_bytes -= PAGE_BYTES)
        if (with_padding(je.nallocx(slab_bytes, MALLOCX_ALIGN(FRAME_BYTES))) <= FRAME_BYTES) return;
    slab_bytes = FRAME_BYTES;
}

static void configure(void) {
    read_settings();
    choose_slab_bytes();
    bool off = false;
    je.mallctl(BACKGROUND_THREADS, NULL, NULL, &off, sizeof off);
    je.mallctl(PROFILING, NULL, NULL, &off, sizeof off);
}

static bool start_jemalloc(void) {
    return (!jemalloc_copy_is_linked() || linked_imports_have_room()) && je.nallocx(1, 0) != 0;
}

/* Starts jemalloc too, if nothing has. False if out of memory, and then it may be tried again. */
static bool ensure_small_arena(void) {
    if (likely(small_arena.flags != 0)) return true;
    lock_acquire(&arenas_lock);
    if (small_arena.flags == 0 && start_jemalloc()) {
        size_t growth_limit = 4 * MIB;
        configure();
        if (create_arena(&small_arena, &slab_hooks))
            arena_control(&small_arena, ".retain_grow_limit", &growth_limit, sizeof growth_limit);
    }
    lock_release(&arenas_lock);
    return small_arena.flags != 0;
}

const char *backend_start(void) {
    if (!jemalloc_copy_find(&je))
        return JEMALLOC_SONAME " is not loaded, or was built with a prefix";
    huge_pages_refuse(SIZE_MAX);
    /* Only a saving: it has no effect if the program has its own, or jemalloc has started. */
    if (je.malloc_conf != NULL && *je.malloc_conf == NULL) *je.malloc_conf = SETTINGS;
    if (jemalloc_copy_is_linked()) {
        if (!linked_imports_start()) return "out of thread-specific keys";
        /* As glibc's does, this allocator starts when it is first wanted. reuse=no asks it for its
         * size classes at once. */
        if (options.reuse && !linked_imports_may_allocate()) return NULL;
    }
    if (!keeps_metadata_apart()) return "jemalloc 5.3 or later is needed";
    return ensure_small_arena() ? NULL : "jemalloc could not create an arena";
}

void backend_stand_by(void) {
    if (!jemalloc_copy_is_linked() && !others_depend_on(JEMALLOC_SONAME))
        huge_pages_refuse(SMALL_PROCESS_BYTES);
}

const struct jemalloc_copy *started_jemalloc(void) {
    return ensure_small_arena() ? &je : NULL;
}

bool is_heap_arena(size_t index) {
    return index == small_arena.index || (large_arena.flags != 0 && index == large_arena.index);
}

void backend_meet_thread(void) {
    bool unused;
    if (ensure_small_arena()) read_setting("thread.tcache.enabled", &unused, sizeof unused);
}

/* No block may share a frame with a slab. */
static int flags_for(const struct arena *arena, size_t alignment) {
    bool among_slabs = arena == &small_arena && options.reuse;
    return arena->flags | MALLOCX_ALIGN(among_slabs ? larger(alignment, FRAME_BYTES) : alignment);
}

/* Once its own thread-exit destructor has run, mallocx ignores the choice of arena; rallocx does
 * not. It copies the seed, so the arena must be the one whose free pages jemalloc can write. */
static NOINLINE void *take_late_in_thread_exit(size_t size, size_t alignment) {
    void *seed = je.mallocx(1, MALLOCX_TCACHE_NONE);
    if (seed == NULL) return NULL;
    if (size > LARGEST_SMALL_SIZE) small_arena_has_large = true;
    void *block = je.rallocx(seed, size, flags_for(&small_arena, alignment));
    if (block == NULL) je.sdallocx(seed, 1, MALLOCX_TCACHE_NONE);
    return block;
}

FAST_PATH heap_offset take_with_flags(size_t size, size_t alignment, int flags) {
    void *block = je.mallocx(size, flags);
    if (unlikely(block != NULL && heap_offset_of(block) >= heap_size())) {
        je.dallocx(block, MALLOCX_TCACHE_NONE);
        block = take_late_in_thread_exit(size, alignment);
    }
    return heap_offset_of(block) < heap_size() ? heap_offset_of(block) : NO_OFFSET;
}

static heap_offset take_one(size_t size, size_t alignment, const struct arena *arena) {
    return take_with_flags(size, alignment, flags_for(arena, alignment));
}

size_t backend_slab_bytes(void) {
    return slab_bytes;
}

heap_offset backend_take_slab(void) {
    return ensure_small_arena() ? take_one(slab_bytes, FRAME_BYTES, &small_arena) : NO_OFFSET;
}

void backend_return_slab(heap_offset slab) {
    je.sdallocx(heap_pointer(slab), slab_bytes, flags_for(&small_arena, FRAME_BYTES));
}

size_t backend_small_size(size_t request) {
    return je.nallocx(request, MALLOCX_ALIGN(GRANULE_BYTES));
}

static int flags_in_run(struct backend_run run) {
    return run.flags != 0 ? MALLOCX_ARENA(small_arena.index) | run.flags : small_arena.flags;
}

/* Asking for the alignment slows the call, and a small block has it unasked. */
heap_offset backend_take_small(size_t size, struct backend_run run) {
    if (!ensure_small_arena()) return NO_OFFSET;
    size_t alignment = (size_t)1 << lowest_bit(size | PAGE_BYTES);
    heap_offset block = take_with_flags(size, GRANULE_BYTES, flags_in_run(run));
    if (block == NO_OFFSET || (block & (alignment - 1)) == 0) return block;
    backend_return_small(block, size, NO_RUN);
    return take_one(size, alignment, &small_arena);
}

void backend_return_small(heap_offset block, size_t size, struct backend_run run) {
    je.sdallocx(heap_pointer(block), size, flags_in_run(run));
}

/* An arena is most of our start-up cost, so a program's first few buffers do without the second. */
static const struct arena *arena_for_large(size_t size) {
    static _Atomic size_t early_bytes;
    if (large_arena.flags != 0) return &large_arena;
    if (!ensure_small_arena()) return NULL;
    if (atomic_fetch_add(&early_bytes, size) + size <= MOST_EARLY_LARGE_BYTES) {
        small_arena_has_large = true;
        return &small_arena;
    }
    lock_acquire(&arenas_lock);
    if (large_arena.flags == 0)
        create_arena(&large_arena, fills_blocks ? &eager_hooks : &lazy_hooks);
    lock_release(&arenas_lock);
    return large_arena.flags != 0 ? &large_arena : NULL;
}

heap_offset backend_take_large(size_t size, size_t alignment, size_t *span) {
    const struct arena *arena = arena_for_large(size);
    if (arena == NULL) return NO_OFFSET;
    size = larger(size, LARGE_TABLE_STRIDE);
    alignment = larger(alignment, PAGE_BYTES);
    heap_offset block = NO_OFFSET;
    if (size < least_extent_bytes && alignment == PAGE_BYTES)
        block = spares_take(je.nallocx(size, MALLOCX_ALIGN(alignment)));
    /* Or jemalloc would start the block at a random place in its extent's first page. */
    if (alignment < own_page_bytes &&
        je.nallocx(size, MALLOCX_ALIGN(alignment)) >= least_extent_bytes)
        alignment = own_page_bytes;
    if (block == NO_OFFSET) block = take_one(size, alignment, arena);
    if (block != NO_OFFSET) *span = with_padding(je.sallocx(heap_pointer(block), 0));
    return block;
}

size_t backend_grow_large(heap_offset block, size_t size) {
    return with_padding(je.xallocx(heap_pointer(block), size, 0, MALLOCX_TCACHE_NONE));
}

static void control_arenas(enum backend_part part, const char *action) {
    if ((part & BACKEND_SMALL) && small_arena.flags != 0)
        arena_control(&small_arena, action, NULL, 0);
    if ((part & BACKEND_LARGE) && large_arena.flags != 0)
        arena_control(&large_arena, action, NULL, 0);
}

static bool is_in_small_arena(void *block) {
    unsigned index = small_arena.index;
    size_t size = sizeof index;
    je.mallctl("arenas.lookup", &index, &size, &block, sizeof block);
    return index == small_arena.index;
}

static void return_to_jemalloc(heap_offset block, size_t span) {
    bool must_be_open =
        fills_blocks || (small_arena_has_large && is_in_small_arena(heap_pointer(block)));
    if (must_be_open && !pages_open(block, span, 0)) return;
    je.sdallocx(heap_pointer(block), span - backend_large_padding(span), MALLOCX_TCACHE_NONE);
    /* Or a sweep would bring every sealed block that it releases into memory at once. */
    if (fills_blocks) control_arenas(BACKEND_LARGE, ".purge");
}

void backend_return_large(heap_offset block, size_t span) {
    if (span >= least_extent_bytes || !spares_add(block, span)) return_to_jemalloc(block, span);
}

void backend_purge(enum backend_part part) {
    if (part & BACKEND_LARGE) spares_give_back(SPARES_ALL, return_to_jemalloc);
    control_arenas(part, ".purge");
}

void backend_decay(void) {
    spares_give_back(SPARES_UNUSED, return_to_jemalloc);
    control_arenas(BACKEND_WHOLE, ".decay");
}
