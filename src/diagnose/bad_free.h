#pragma once

/* Counts, and reports or aborts as the options say, a call with a pointer that is no live block. */
void bad_free(const char *function, const void *pointer);
