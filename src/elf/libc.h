/* What glibc knows and has no public call for. */
#pragma once

#include "base/compiler.h"

struct span libc_span(void);
/* The first thread and those that pthread_create made. Needs no /proc. Zero if unknown. */
size_t libc_thread_count(void);
/* No other thread exists, or is on its way out. glibc's own flag stays off once ours have run. */
bool libc_thread_is_alone(void);
/* glibc stops counting a thread before it has ended, and we join only our own. */
void libc_note_program_thread(void);
/* The bytes of a thread's stack that glibc needs for itself and for the program's static TLS. */
size_t libc_stack_overhead(void);
/* Whether any thread is in dlopen, dlclose or dl_iterate_phdr. Starting a thread then could find
 * the loader's tables half changed, or wait for a lock whose holder is waiting for this thread. */
bool libc_loader_is_busy(void);
/* Whether calling the loader could wait for another thread, or for one that a fork left behind. */
bool libc_loader_is_locked_by_other(void);
/* Whether this thread's next cancellation point is to act, on glibc 2.41 or later. A call that is
 * under way learns of that only by failing with EINTR. Call once before any handler does. */
bool libc_cancellation_is_due(void);
