/* Where glibc puts a thread's static TLS, relative to its descriptor (its pthread_t). */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/thread_layout.h"
#elif defined __aarch64__
#include "arch/aarch64/thread_layout.h"
#endif
