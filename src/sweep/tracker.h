/* Narrows a later round of marking to the pages that were written since the round before.
 * Shared mappings, which others can write, are left whole for the last round. */
#pragma once

#include "minesweeper.h"
#include "sweep/roots.h"

enum tracker_choice { TRACKER_AUTOMATIC }; /* Or else an enum minesweeper_tracker. */

/* Picks the best tracker that passes a trial, and sets it on the roots. With the last resort,
 * MINESWEEPER_TRACKER_FULL_SCAN, every round covers everything. */
enum minesweeper_tracker tracker_begin(struct roots *roots);
/* In place of that, goes straight to the last resort. */
enum minesweeper_tracker tracker_do_without(void);
/* Whether another concurrent round would leave less for the stop. */
bool tracker_can_repeat(void);
/* Call with the world stopped. */
void tracker_enter_last_round(struct roots *roots);
void tracker_end(void);

/* The program wants userfaultfd, and a mapping can be registered with only one. No tracker is in
 * use. */
void tracker_leave_userfaultfd_alone(void);
bool tracker_program_has_userfaultfd(void);

/* Says once if the chosen tracker does not work. For program threads: ours have no stderr. */
void tracker_report(void);
