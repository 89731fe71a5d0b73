#include "os/thread_state.h"

_Static_assert(offsetof(struct thread_state, saved_registers) == 0, "assembly stores them there");

THREAD_LOCAL struct thread_state this_thread;
