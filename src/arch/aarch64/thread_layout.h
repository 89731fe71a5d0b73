/* On AArch64 a thread's descriptor is just above its stack, with its static TLS above that. */
#pragma once

#include "base/compiler.h"

/* How far from the descriptor a module's TLS reaches. Huge if it is on the wrong side. */
static inline size_t thread_tls_reach(uintptr_t descriptor, struct span module_tls) {
    return module_tls.end - descriptor;
}

/* The descriptor together with the static TLS, given the longest reach of any module. */
static inline struct span thread_storage_span(uintptr_t descriptor, size_t tls_reach) {
    return (struct span){descriptor, descriptor + tls_reach};
}
