#pragma once

/* Calls the function, and interrupts it with a handler of SIGTRAP after this many instructions. */
void call_interrupted(void (*function)(void *), void *argument, int instructions,
                      void (*handler)(int));
