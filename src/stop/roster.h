/* A list of the program's threads that have allocated, for stopping the world without /proc. */
#pragma once

#include "proc/tasks.h"

/* For the calling thread. If the roster is full, stops without /proc fail, which is safe. */
void roster_join(void);
void roster_leave(void);

void roster_list(task_visitor *visit, void *context);
void roster_reset_in_child(void);
