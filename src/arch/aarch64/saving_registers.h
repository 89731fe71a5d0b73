/* These are assembly because a compiled prologue would already have put values of its own in the
 * registers. Each ends in a jump and uses only scratch registers, so the target sees the caller's
 * own arguments, stack and return address, whatever its type.
 *
 * `area` is thread-local. It starts with the callee-saved registers, and then the arguments. */
#pragma once

#include "arch/aarch64/cpu.h"

/* x19 to x29, and d8 to d15. */
enum { CALLEE_SAVED_REGISTERS = 19, ARGUMENT_REGISTERS = 6 };

/* clang-format off */
#define SAVE_CALLEE_SAVED(area)                                                                    \
    "mrs x9, tpidr_el0\n"                                                                          \
    "adrp x10, :gottprel:" #area "\n"                                                              \
    "ldr x10, [x10, :gottprel_lo12:" #area "]\n"                                                   \
    "add x9, x9, x10\n"                                                                            \
    STORE_CALLEE_SAVED(x9)

#define LOAD_ADDRESS(into, symbol)                                                                 \
    "adrp " #into ", " symbol "\n"                                                                 \
    "add " #into ", " #into ", :lo12:" symbol "\n"

/* Defines `name` as the function `target`, preceded by saving the callee-saved registers. */
#define CPU_DEFINE_SAVING_REGISTERS(name, target, area)                                            \
    DEFINE_IN_ASSEMBLY(name, SAVE_CALLEE_SAVED(area) "b " #target "\n")

/* Defines `name` as the function `target`, preceded by saving the callee-saved registers and the
 * first `arguments` arguments. */
#define DEFINE_BLOCKING(name, arguments, target)                                                   \
    DEFINE_IN_ASSEMBLY(name, LOAD_ADDRESS(x16, #target) "b enter_blocking_" #arguments "\n")

/* The same for each name in a list, with the next definition of that name as the target. */
#define DEFINE_FORWARDED(arguments, ...)                                                           \
    __asm__(".irp name, " #__VA_ARGS__ "\n"                                                        \
            ".local next_\\name\n"                                                                 \
            ".comm next_\\name, 8, 8\n"                                                            \
            ".pushsection .rodata\n"                                                               \
            ".Lname_of_\\name: .asciz \"\\name\"\n"                                                \
            ".popsection\n"                                                                        \
            ASSEMBLY_FUNCTION("\\name",                                                            \
                              LOAD_ADDRESS(x10, "next_\\name")                                     \
                              "ldr x16, [x10]\n"                                                   \
                              "cbnz x16, enter_blocking_" #arguments "\n"                          \
                              LOAD_ADDRESS(x9, ".Lname_of_\\name")                                 \
                              "adr x11, enter_blocking_" #arguments "\n"                           \
                              "b look_up_forwarded\n")                                             \
            "\n.endr")

/* Defines what those two rely on. `void *find(const char *name)` gives the next definition.
 *
 * Unused argument registers hold stray pointers, so their places are cleared. While there is only
 * one thread nothing is saved, since no sweep can run while it is blocked. */
#define CPU_DEFINE_BLOCKING_ENTRIES(area, find)                                                    \
    __asm__(".irp count, 0, 1, 2, 3, 4, 5, 6\n"                                                    \
            ".hidden enter_blocking_\\count\n"                                                     \
            ASSEMBLY_FUNCTION("enter_blocking_\\count",                                            \
                              "adrp x9, :got:__libc_single_threaded\n"                             \
                              "ldr x9, [x9, :got_lo12:__libc_single_threaded]\n"                   \
                              "ldrb w9, [x9]\n"                                                    \
                              "cbnz w9, 1f\n"                                                      \
                              SAVE_CALLEE_SAVED(area)                                              \
                              ".irp index, 0, 1, 2, 3, 4, 5\n"                                     \
                              ".if \\index < \\count\n"                                            \
                              "str x\\index, [x9, 152 + 8 * \\index]\n"                            \
                              ".else\n"                                                            \
                              "str xzr, [x9, 152 + 8 * \\index]\n"                                 \
                              ".endif\n"                                                           \
                              ".endr\n"                                                            \
                              "1: br x16\n")                                                       \
            "\n.endr\n"                                                                            \
            /* Takes the name in x9, the place for its target in x10, and the entry in x11. */     \
            ".hidden look_up_forwarded\n"                                                          \
            ASSEMBLY_FUNCTION("look_up_forwarded",                                                 \
                              OPEN_FRAME(240)                                                      \
                              "stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n"                      \
                              "stp x4, x5, [sp, 48]\n stp x6, x7, [sp, 64]\n"                      \
                              "stp x10, x11, [sp, 80]\n stp x8, xzr, [sp, 96]\n"                   \
                              "stp q0, q1, [sp, 112]\n stp q2, q3, [sp, 144]\n"                    \
                              "stp q4, q5, [sp, 176]\n stp q6, q7, [sp, 208]\n"                    \
                              "mov x0, x9\n"                                                       \
                              "bl " #find "\n"                                                     \
                              "mov x16, x0\n"                                                      \
                              "ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n"                      \
                              "ldp x4, x5, [sp, 48]\n ldp x6, x7, [sp, 64]\n"                      \
                              "ldp x10, x17, [sp, 80]\n ldr x8, [sp, 96]\n"                        \
                              "ldp q0, q1, [sp, 112]\n ldp q2, q3, [sp, 144]\n"                    \
                              "ldp q4, q5, [sp, 176]\n ldp q6, q7, [sp, 208]\n"                    \
                              /* What `find` did comes before another thread's call. */            \
                              "stlr x16, [x10]\n"                                                  \
                              /* Below the stack pointer, the copies would still pin blocks. */    \
                              ".irp pair, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14\n"            \
                              "stp xzr, xzr, [sp, 16 * \\pair]\n"                                  \
                              ".endr\n"                                                            \
                              CLOSE_FRAME(240)                                                     \
                              "br x17\n"))
/* clang-format on */
