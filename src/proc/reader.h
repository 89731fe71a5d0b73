/* Copies memory that the program may unmap or protect at any moment, without faulting. */
#pragma once

#include "arch/machine.h"

enum reader_route {
    READER_NONE,
    READER_SYSTEM_CALL, /* process_vm_readv: the fastest, and needs no descriptor. */
    READER_PROC_MEM,    /* May also read PROT_NONE pages. Closed after a change of user. */
    READER_IN_PLACE,    /* Tests each page first, which is enough when no other thread exists. */
    READER_PIPE,
};

struct reader {
    enum reader_route route;
    int thread_id, proc_mem, pipe[2];
};

/* Picks the first route that passes a trial read. Only a thread that is alone reads in place. */
void reader_open(struct reader *reader, bool is_alone);
void reader_close(struct reader *reader);

/* These need no reader. The first is false if a filter forbids the question. */
bool reader_can_read(uintptr_t page);
/* Whether /proc's mem opens, and overrides protections. */
bool reader_reads_protected_pages(void);
/* Returns the bytes copied, or a negated error number. */
long reader_copy_by_system_call(int thread_id, void *buffer, uintptr_t address, size_t length);

/* The other copies return the number of whole-page bytes copied from the start of the range.
 * For any thread. Copies nothing unless the route is READER_SYSTEM_CALL. */
size_t reader_copy_shared(struct reader *reader, void *buffer, uintptr_t address, size_t length);
/* The same for pages that were listed as ordinary memory since the reader was opened. It is faster,
 * and leaves them shared with the other side of a fork. */
size_t reader_copy_plain(struct reader *reader, void *buffer, uintptr_t address, size_t length);
/* Uses the chosen route, then /proc's mem. Only for the thread that opened the reader. */
size_t reader_copy(struct reader *reader, void *buffer, uintptr_t address, size_t length);
size_t reader_copy_through_pipe(struct reader *reader, void *buffer, uintptr_t address,
                                size_t length);
