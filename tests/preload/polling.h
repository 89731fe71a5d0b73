/* A freed block whose address only an epoll instance holds. */
#pragma once

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "support.h"

enum { BLOCK_BYTES = 7000 };

extern int poller, watched;
extern volatile hidden block;

/* Whether the scenario's argument asks for syscall(2) in place of libc's own functions. */
bool uses_syscall(void);

int control(int instance, int operation, int descriptor, hidden data);
hidden new_block(size_t size);
void free_block(hidden address);
/* Sets all three variables. */
void register_and_free(void);
bool is_returned_by(int instance);

#define CHECK_HELD_BY(instance) CHECK(is_returned_by(instance) && !is_reissued(block, BLOCK_BYTES))
#define CHECK_RELEASED() CHECK(is_reissued(block, BLOCK_BYTES))
