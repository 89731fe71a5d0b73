#include "../own_syscall.h"

#include <stdbool.h>

long call_without_libc(long number, long first, long second, long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

/* The values are in an argument's register, a vector register, the red zone and the carry flag. */
long poll_without_libc(long milliseconds) {
    long result, count = 0, timeout = milliseconds, in_red_zone;
    double in_vector = 1.5;
    bool carry;
    __asm__ volatile("movq %%rdx, -128(%%rsp)\n"
                     "stc\n"
                     "movl %[number], %%eax\n"
                     "syscall\n"
                     "movq -128(%%rsp), %[zone]\n"
                     : "=&a"(result), "+S"(count), "+d"(timeout),
                       "+x"(in_vector), [zone] "=r"(in_red_zone), "=@ccc"(carry)
                     : [number] "i"(SYS_poll), "D"(0L)
                     : "rcx", "r11", "memory");
    bool preserved = count == 0 && timeout == milliseconds && in_vector == 1.5 &&
                     in_red_zone == milliseconds && carry;
    return preserved ? result : -1;
}
