/* Where glibc puts a thread's static TLS, relative to its descriptor (its pthread_t). */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/thread_layout.h"
#endif
