/* Finds the subject's pointers into its heap, where a sweep would look, without its help. */
#pragma once

#include "space/layout.h"

/* Stands for the place of a pointer that the kernel keeps for the program. */
#define ADDRESS_IN_KERNEL ADDRESS_SPACE_END

typedef void pointer_visitor(uintptr_t location, heap_offset target, void *context);

/* Only those at ADDRESS_IN_KERNEL. */
void pointers_visit_registered(pointer_visitor *visit, void *context);

#define NO_DEADLINE UINT64_MAX

/* Poisoned pointers are among them, with their targets in the mirror.
 * Returns false if some memory was left unread, as it is once os_now_ns passes the deadline.
 * It needs 64 KiB of stack. */
bool pointers_visit(pointer_visitor *visit, void *context, uint64_t deadline);
