/* Calls that an unwinder cannot follow back. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Both run a function that never returns, on the stack that ends at `top`. The first gives it a
 * return address that leads nowhere. The second's unwind tables still describe the old stack. */
void jump_on_stack(uintptr_t *top, void (*function)(void));
void call_on_stack(uintptr_t *top, void (*function)(void));

/* Writes the code of a function that calls its argument. */
void write_caller(char *code);
