/* These are assembly because a compiled prologue would already have put values of its own in the
 * registers. Each ends in a jump and uses only r10 and r11, so the target sees the caller's own
 * arguments, stack and return address, whatever its type.
 *
 * `area` is thread-local. It starts with the callee-saved registers, and then the arguments. */
#pragma once

#include "arch/x86_64/cpu.h"

enum { CALLEE_SAVED_REGISTERS = 6, ARGUMENT_REGISTERS = 6 };

#define SAVE_CALLEE_SAVED(area)                                                                    \
    "movq " #area "@gottpoff(%rip), %r10\n"                                                        \
    "movq %rbx, %fs:0(%r10)\n"                                                                     \
    "movq %rbp, %fs:8(%r10)\n"                                                                     \
    "movq %r12, %fs:16(%r10)\n"                                                                    \
    "movq %r13, %fs:24(%r10)\n"                                                                    \
    "movq %r14, %fs:32(%r10)\n"                                                                    \
    "movq %r15, %fs:40(%r10)\n"

/* Defines `name` as the function `target`, preceded by saving the callee-saved registers. */
#define CPU_DEFINE_SAVING_REGISTERS(name, target, area)                                            \
    DEFINE_IN_ASSEMBLY(name, SAVE_CALLEE_SAVED(area) "jmp " #target "\n")

/* Defines `name` as the function `target`, preceded by saving the callee-saved registers and the
 * first `arguments` arguments. */
#define DEFINE_BLOCKING(name, arguments, target)                                                   \
    DEFINE_IN_ASSEMBLY(name, "leaq " #target "(%rip), %r11\n"                                      \
                             "jmp enter_blocking_" #arguments "\n")

/* clang-format off */
/* The same for each name in a list, with the next definition of that name as the target. */
#define DEFINE_FORWARDED(arguments, ...)                                                           \
    __asm__(".irp name, " #__VA_ARGS__ "\n"                                                        \
            ".local next_\\name\n"                                                                 \
            ".comm next_\\name, 8, 8\n"                                                            \
            ".pushsection .rodata\n"                                                               \
            "2: .asciz \"\\name\"\n"                                                               \
            ".popsection\n"                                                                        \
            ASSEMBLY_FUNCTION("\\name",                                                            \
                              "1: movq next_\\name(%rip), %r11\n"                                  \
                              "testq %r11, %r11\n"                                                 \
                              "jnz enter_blocking_" #arguments "\n"                                \
                              "leaq 2b(%rip), %r11\n"                                              \
                              "call look_up_forwarded\n"                                           \
                              "movq %r11, next_\\name(%rip)\n"                                     \
                              "jmp 1b\n")                                                          \
            "\n.endr")

/* Defines what those two rely on. `void *find(const char *name)` gives the next definition.
 *
 * Unused argument registers hold stray pointers, so their places are cleared. While there is only
 * one thread nothing is saved, since no sweep can run while it is blocked. */
#define CPU_DEFINE_BLOCKING_ENTRIES(area, find)                                                    \
    __asm__(".irp count, 0, 1, 2, 3, 4, 5, 6\n"                                                    \
            ".hidden enter_blocking_\\count\n"                                                     \
            ASSEMBLY_FUNCTION("enter_blocking_\\count",                                            \
                              "movq __libc_single_threaded@GOTPCREL(%rip), %r10\n"                 \
                              "cmpb $0, (%r10)\n"                                                  \
                              "jne 1f\n"                                                           \
                              SAVE_CALLEE_SAVED(area)                                              \
                              ".set .Lindex, 0\n"                                                  \
                              ".irp argument, rdi, rsi, rdx, rcx, r8, r9\n"                        \
                              ".if .Lindex < \\count\n"                                            \
                              "movq %\\argument, %fs:48 + 8 * .Lindex(%r10)\n"                     \
                              ".else\n"                                                            \
                              "movq $0, %fs:48 + 8 * .Lindex(%r10)\n"                              \
                              ".endif\n"                                                           \
                              ".set .Lindex, .Lindex + 1\n"                                        \
                              ".endr\n"                                                            \
                              "1: jmp *%r11\n")                                                    \
            "\n.endr\n"                                                                            \
            /* Takes the name in r11, and returns in r11. The caller may not have aligned the stack. */ \
            ".hidden look_up_forwarded\n"                                                          \
            ASSEMBLY_FUNCTION("look_up_forwarded",                                                 \
                              "pushq %rbp\n"                                                       \
                              ".cfi_def_cfa_offset 16\n"                                           \
                              ".cfi_offset %rbp, -16\n"                                            \
                              "movq %rsp, %rbp\n"                                                  \
                              ".cfi_def_cfa_register %rbp\n"                                       \
                              "andq $-16, %rsp\n"                                                  \
                              "pushq $0\n"                                                         \
                              ".irp argument, rax, rdi, rsi, rdx, rcx, r8, r9\n"                   \
                              "pushq %\\argument\n"                                                \
                              ".endr\n"                                                            \
                              "subq $128, %rsp\n"                                                  \
                              ".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"                              \
                              "movaps %xmm\\number, 16 * \\number(%rsp)\n"                         \
                              ".endr\n"                                                            \
                              "movq %r11, %rdi\n"                                                  \
                              "call " #find "\n"                                                   \
                              "movq %rax, %r11\n"                                                  \
                              ".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"                              \
                              "movaps 16 * \\number(%rsp), %xmm\\number\n"                         \
                              ".endr\n"                                                            \
                              "addq $128, %rsp\n"                                                  \
                              ".irp argument, r9, r8, rcx, rdx, rsi, rdi, rax\n"                   \
                              "popq %\\argument\n"                                                 \
                              /* Below the stack pointer, it would still pin a block. */           \
                              "movq $0, -8(%rsp)\n"                                                \
                              ".endr\n"                                                            \
                              "leave\n"                                                            \
                              ".cfi_def_cfa %rsp, 8\n"                                             \
                              "ret\n"))
/* clang-format on */
