/* Sets up what the options ask for, and describes the heap for reports. */
#pragma once

/* At the end of start-up. */
void diagnostics_start(void);
/* Adds the layout of a thread's storage to the description. Takes the loader's lock. */
void description_measure_threads(void);
