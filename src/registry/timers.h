/* The values of POSIX timers that point into the heap. A timer is known by the kernel's number. */
#pragma once

#include "registry/registry.h"

/* After creating a timer. Returns false if there is no memory. */
bool timers_record(uint32_t timer, uintptr_t value);

/* Before deleting a timer, whose number another may take at once. NULL if it has no slot. */
_Atomic uint64_t *timers_find(uintptr_t timer);
void timers_release(_Atomic uint64_t *slot);

void timers_visit(registry_visitor *visit, void *context);
/* A child inherits no timer. */
void timers_reset_in_child(void);
