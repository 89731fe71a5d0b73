#include "../own_syscall.h"

#include <time.h>

#include "every_register.h"

long call_without_libc(long number, long first, long second, long third) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second, x2 __asm__("x2") = third;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

long poll_without_libc(long milliseconds) {
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    struct checked_call call = call_checking_registers(SYS_ppoll, (long[6]){0, 0, (long)&span});
    return call.changed_registers == 0 ? call.result : -1;
}
