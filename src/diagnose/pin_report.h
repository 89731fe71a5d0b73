/* Which blocks stay pinned, and by what. For a thread of the program's. */
#pragma once

/* Sweeps, and logs the report. Returns how many blocks are pinned, or -1 if it could not look. */
long pin_report(void);
