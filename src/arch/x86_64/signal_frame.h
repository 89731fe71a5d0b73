/* Signal frames on x86-64. A system call overwrites rcx and r11, which leaves room for marks. */
#pragma once

#include <ucontext.h>

enum { FRAME_KEEPS_FIRST_ARGUMENT = true, FRAME_HAS_ROOM_FOR_MARK = true };

/* The restorer that ours stands in for. */
extern HIDDEN signal_restorer *_Atomic libc_restorer;

_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == 40, "DEFINE_RESTORER's offsets");

/* clang-format off */
/* Defines the restorer `name`. It calls `void hook(ucontext_t *frame)`, then jumps to libc's.
 *
 * Unwinders must see a signal frame: the stack pointer is at a ucontext_t, whose registers start at
 * byte 40. `saved_in_context` takes DWARF's number for a register, then its REG_ index. Unwinders
 * look a return address up by the byte before it, hence the nop. */
#define DEFINE_RESTORER(name, hook)                                                                \
    __asm__(".macro saved_in_context number, index\n"                                              \
            /* DW_CFA_expression: DW_OP_breg7, with a two-byte offset. */                          \
            ".cfi_escape 0x10, \\number, 3, 0x77, "                                                \
            "(40 + 8 * \\index) & 0x7f | 0x80, (40 + 8 * \\index) >> 7\n"                          \
            ".endm\n"                                                                              \
            ".pushsection .text\n"                                                                 \
            ".cfi_startproc simple\n"                                                              \
            ".cfi_signal_frame\n"                                                                  \
            /* DW_CFA_def_cfa_expression: the word at byte 160, which is REG_RSP. */               \
            ".cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06\n"                                        \
            "saved_in_context 0, 13; saved_in_context 1, 12; saved_in_context 2, 14\n"             \
            "saved_in_context 3, 11; saved_in_context 4, 9; saved_in_context 5, 8\n"               \
            "saved_in_context 6, 10; saved_in_context 7, 15; saved_in_context 8, 0\n"              \
            "saved_in_context 9, 1; saved_in_context 10, 2; saved_in_context 11, 3\n"              \
            "saved_in_context 12, 4; saved_in_context 13, 5; saved_in_context 14, 6\n"             \
            "saved_in_context 15, 7; saved_in_context 16, 16\n"                                    \
            "nop\n"                                                                                \
            ".type " #name ", @function\n" #name ":\n"                                             \
            "movq %rsp, %rdi\n"                                                                    \
            "call " #hook "\n"                                                                     \
            "notrack jmp *libc_restorer(%rip)\n"                                                   \
            ".cfi_endproc\n"                                                                       \
            ".size " #name ", . - " #name "\n"                                                     \
            ".popsection\n"                                                                        \
            ".purgem saved_in_context");                                                           \
    HIDDEN signal_restorer name
/* clang-format on */
