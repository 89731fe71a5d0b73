/* Calls of libc's, each with arguments that make it block for ever. */
#pragma once

enum { CALL_ARGUMENTS = 6 };

/* May create files in the current folder. */
void choose_arguments(const char *name, long chosen[CALL_ARGUMENTS]);
