#include "interpose/blocking.h"

#include <pthread.h>

#include "elf/libc.h"
#include "stop/resumed_wait.h"

bool next_is_libc(const void *next) {
    return span_holds(libc_span(), (uintptr_t)next);
}

long blocking_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    return is_resumable_transfer(number) ? resumed_transfer(number, arguments)
                                         : resumed_wait(number, arguments);
}

/* Cancellation is asynchronous during the call, as in glibc. No lock or resource is held then. */
long cancellable_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    long result = blocking_call(number, arguments);
    pthread_setcanceltype(type, NULL);
    return result;
}

long with_errno(long result) {
    enum { LARGEST_ERROR = 4095 };
    if (result >= 0 || result < -LARGEST_ERROR) return result;
    errno = (int)-result;
    return -1;
}
