/* Where this process's options come from. */
#pragma once

/* Fills in `options`, reports what is wrong, and makes them read-only. */
void settings_load(void);
