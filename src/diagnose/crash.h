/* crash_report: a handler of ours stands in for the default action of each crash signal. It gives
 * way to any handler of the program's, which is told that the action was the default. */
#pragma once

#include <signal.h>

void crash_start(void);

/* Call after the program has set the signal's action. */
void crash_stand_in(int number);
/* These turn what libc found in force into what the program had set. Call them first. */
void crash_hide_action(int number, struct sigaction *action);
sighandler_t crash_hide_handler(sighandler_t handler);
