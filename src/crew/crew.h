/* Our threads, and how the helpers among them share a job.
 *
 * Program threads start them all: pthread_create takes locks of the loader's, and a thread that
 * holds those may be waiting for a sweep. */
#pragma once

#include "base/compiler.h"

/* The stack that a sweep or a helper needs. */
#define SWEEP_STACK_BYTES (192 * KIB)

enum { SWEEPER_SEAT = 0 }; /* Helpers have the seats from 1 up. */

/* With the crew's lock held. */
bool crew_start_thread(unsigned seat, void (*run)(unsigned seat));
void crew_join_thread(unsigned seat);
void crew_start_helpers(void);
/* Also with the cycle's lock held. */
void crew_retire_helpers(void);

bool crew_wants_helpers(void);
bool crew_is_own_thread(void);
bool crew_has_thread(int thread_id);
size_t crew_size(void);
bool crew_is_starting(void);
void crew_reset_in_child(void);

/* Positive if the calling thread has a larger share of a busy CPU than the sweeper, and negative
 * if it has a smaller one. */
int crew_compare_with_caller(void);
/* Never lowers a priority, except that zero returns the crew to the ordinary class. */
void crew_set_real_time_priority(int priority);

typedef void crew_job(unsigned seat, void *context);

/* Runs the job here, and on helpers up to a total of `workers`. A helper that is late to wake is
 * not waited for, so the job must finish the work alone if need be. */
void crew_run(crew_job *job, void *context, unsigned workers);
/* Such a job must take no lock that a program thread can hold with signals unblocked. A collector
 * that has suspended that thread would wait for ever for the volunteer, which blocks signals. */
void crew_run_with_volunteers(crew_job *job, void *context, unsigned workers);

/* Does a helper's or a volunteer's share of a job, and counts its CPU time. */
void crew_lend_time(crew_job *job, unsigned seat, void *context);
uint64_t crew_helpers_time(void);
