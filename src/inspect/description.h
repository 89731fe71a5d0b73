/* What a report must know of its subject, besides the tables. The library fills this in, and the
 * command copies it from a process or a core, which the status block leads it to. */
#pragma once

#include "space/size_class.h"

/* Raise this with any change to what src/inspect reads: the slots, or a record in one of them. */
enum { HEAP_FORMAT = 2 };

struct heap_description {
    uint64_t format;
    uint32_t page_bytes;
    uint32_t thread_pointer_offset; /* From the thread's descriptor. */
    uintptr_t base;
    const _Atomic size_t *size; /* The subject's `heap.size`. */
    uint16_t class_sizes[CLASS_COUNT];
    uint64_t has_slabs, keeps_contents, poisons;
    uint64_t origins_period;   /* One block in this many is recorded; none if it is zero. */
    uint64_t hides_from_cores; /* The program has used MADV_DONTDUMP. */
    struct span library, backend;
    /* From a thread's descriptor: how far its static TLS reaches, and where we save its registers.
     */
    size_t tls_reach;
    uintptr_t saved_registers_offset;
};

extern HIDDEN struct heap_description description;
