/* Where this process's options come from: the configuration file, then the environment. */
#pragma once

/* Fills in `options`, reports what is wrong, and makes them read-only. Later calls do nothing. */
void settings_load(void);
