#pragma once

struct checked_call {
    long result;
    int changed_registers;
};

/* Makes a system call without libc, with a value of its own in each general and vector register,
 * the flags and the floating-point controls. The kernel changes none of them but x0. */
struct checked_call call_checking_registers(long number, const long arguments[6]);
