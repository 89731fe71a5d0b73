/* The signal that ends the subject, and the fault behind it. */
#pragma once

#include "inspect/subject.h"

struct fault {
    int thread_id, signal_number;
    int final_signal; /* If a handler of the program's caught the fault and raised this; or zero. */
    bool was_sent;    /* By kill or abort, and not by an instruction. */
    bool has_address; /* Of the memory that could not be reached. */
    uintptr_t address;
    struct registers registers;
    struct backtrace backtrace;
};

/* Whether it is a signal that bad memory can lead to, and whose default is to dump core. */
static inline bool is_crash_signal(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

/* A crash handler's last act is usually to raise a signal. This finds the fault that it caught. */
void fault_find(struct fault *fault, int thread_id, const siginfo_t *information,
                const struct registers *registers);
