/* What checker.c, which runs a model, shares with hooks.c, which sees its accesses. */
#pragma once

#include "model.h"

/* An update that is made as a relaxed load and a relaxed store. */
enum { ORDER_SPLIT = __ATOMIC_SEQ_CST + 1 };

/* A site is the address that a hook returns to. Returns the order to use there. */
int site_order(uintptr_t site, int order_in_source);
/* Whether it is the load in cpu_load_after_update. */
bool site_follows_update(uintptr_t site);

/* False in `prepare` and `conclude`. */
extern bool is_checking;
extern unsigned running_thread;

/* Whether it is in the running thread's stack or `this_thread`. */
bool is_private(const volatile void *address);

/* Other threads may run in each of these three. */
void offer_switch(void);
void make_fence(int order);
void sleep_on(const volatile void *key);
void wake_sleepers(const volatile void *key, unsigned most);

/* For the trace that is printed with a fault. */
void note_step(uintptr_t site, const char *action, const volatile void *address, uint64_t value);
_Noreturn void report_fault(const char *fault);

/* Undoes an execution's writes. */
void hooks_end_execution(void);
