/* What the race tests share. Given the argument "control", each leaves out the synchronisation that
 * it tests, and ThreadSanitizer must then report a race. */
#pragma once

#include "base/compiler.h"

extern bool is_control;

#define CHECK(condition) ((condition) || is_control ? (void)0 : check_failed(#condition))
_Noreturn void check_failed(const char *condition);

/* Each test defines this. */
void run_test(void);

/* Runs `body` on that many threads, numbered from 0, and waits for them. */
void run_threads(unsigned count, void (*body)(unsigned thread));
