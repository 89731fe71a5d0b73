/* Calls that set a signal handler. In the mostly concurrent mode a stop must be able to tell that
 * one has run; otherwise they are only passed on. */
#pragma once

/* Catches up with the handlers that were set before start-up. */
void handlers_start(void);
