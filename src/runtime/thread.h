/* A program thread's life, as far as its cache and its buffer are concerned. */
#pragma once

#include "sweep/sweeper.h"

bool thread_hooks_start(void);

/* Both return whether the thread may keep blocks, that is, whether we will see it exit. */
bool thread_note_allocation(void);
bool thread_note_free(void);

/* Brings heap_bytes and quarantined_bytes up to date with every shard. */
void thread_settle_counters(void);

/* Gives back what is kept for reuse, including this thread's cache. */
void thread_trim(void);

/* sweeper_suspend, for calls that a signal handler may make. */
enum suspension thread_suspend_sweeper(void);
