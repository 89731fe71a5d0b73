/* Program threads that would only wait for a sweep do a share of its jobs instead, each at its own
 * priority and on its own CPU. */
#pragma once

#include "crew/crew.h"

enum { MOST_VOLUNTEERS = 8 }; /* They have the seats after the helpers'. */

/* For the sweeping thread. Jobs are offered only while there is a way to wake the waiters. */
void volunteers_wake_with(void (*wake)(void));
/* A stack that is idle during this sweep, or zero. It spares the first volunteer a new one. */
void volunteers_lend_stack(uintptr_t stack);
void volunteers_offer(crew_job *job, void *context);
/* Returns once no volunteer is in the job. */
void volunteers_withdraw(void);

/* For a program thread, outside the gate. Returns whether there was a job to join. */
bool volunteers_join(void);

void volunteers_reset_in_child(void);
