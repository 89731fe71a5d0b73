/* Tells the user what write_after_free has found, and aborts if the options say so.
 * For a thread of the program's, outside the gate. */
#pragma once

void write_report_waiting(void);
/* Also checks the blocks that will now never leave the quarantine. */
void write_report_at_exit(void);
