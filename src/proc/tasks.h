/* The threads of this process, as the kernel sees them. */
#pragma once

#include "base/compiler.h"

typedef void task_visitor(int thread_id, void *context);

/* Needs /proc. A thread that exits meanwhile can hide another: compare with tasks_count. */
bool tasks_list(task_visitor *visit, void *context);
/* The number of threads, by /proc. Zero if unknown. */
size_t tasks_count(void);
/* The same, by a call that fewer filters allow, and for any /proc that shows this process. */
size_t tasks_count_quickly(void);

/* How long the process's first thread and this one have waited for a CPU. Zero if unknown. */
struct task_waits {
    uint64_t first_ns, own_ns;
};

struct task_waits tasks_waits(void);

/* glibc's descriptor of a thread, here or in a process that we may debug. Zero if unknown. */
uintptr_t task_descriptor(int thread_id);

enum task_state {
    TASK_GONE,
    TASK_INERT, /* Listed, but never runs the program: a zombie, or a worker of the kernel's. */
    TASK_ALIVE,
};

enum task_state task_state(int thread_id);
/* Whether the signal is both blocked and pending in that thread. */
bool task_is_holding_back(int thread_id, int signal_number);
/* Whether it is on a CPU or waiting for one. */
bool task_is_runnable(int thread_id);
/* Zero if the kernel does not say. */
uint64_t task_run_time_ns(int thread_id);

/* Before a clone with these flags. */
void tasks_note_clone(uint64_t flags);
/* Whether a task that is none of our threads may be running in this address space. */
bool tasks_may_share_memory(void);
