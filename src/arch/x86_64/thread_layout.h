/* On x86-64 a thread's descriptor is at the top of its stack, with its static TLS just below. */
#pragma once

#include "base/compiler.h"

/* At least glibc's struct pthread, which holds the values of pthread keys. */
#define THREAD_DESCRIPTOR_BYTES ((size_t)2304)

/* How far from the descriptor a module's TLS reaches. Huge if it is on the wrong side. */
static inline size_t thread_tls_reach(uintptr_t descriptor, struct span module_tls) {
    return descriptor - module_tls.start;
}

/* The descriptor together with the static TLS, given the longest reach of any module. */
static inline struct span thread_storage_span(uintptr_t descriptor, size_t tls_reach) {
    return (struct span){descriptor - tls_reach, descriptor + THREAD_DESCRIPTOR_BYTES};
}
