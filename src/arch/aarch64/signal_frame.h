/* Signal frames on AArch64. A system call keeps every register but x0, where its result replaces
 * its first argument. So a frame has lost that argument, and has no spare register for a mark. */
#pragma once

#include <ucontext.h>

enum { FRAME_KEEPS_FIRST_ARGUMENT = false, FRAME_HAS_ROOM_FOR_MARK = false };

_Static_assert(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) == 312 &&
                   sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.__reserved) == 592,
               "DEFINE_RESTORER's offsets");

/* clang-format off */
/* Defines the restorer `name`, which calls `void hook(ucontext_t *frame)` first.
 *
 * Unwinders must see a signal frame, which lies at the stack pointer. `saved_in_frame` takes DWARF's
 * number for a register, then its offset. They have no column for the instruction pointer, so it
 * takes that of x16, which no call keeps. They look a return address up by the byte before it, hence
 * the nop. The first instruction is the one by which reports know a restorer. */
#define DEFINE_RESTORER(name, hook)                                                                \
    __asm__(".macro saved_in_frame number, offset\n"                                               \
            /* DW_CFA_expression: DW_OP_breg31, with a two-byte offset. */                         \
            ".cfi_escape 0x10, \\number, 3, 0x8f, (\\offset) & 0x7f | 0x80, (\\offset) >> 7\n"     \
            ".endm\n"                                                                              \
            ".pushsection .text\n"                                                                 \
            ".p2align 2\n"                                                                         \
            ".cfi_startproc simple\n"                                                              \
            ".cfi_signal_frame\n"                                                                  \
            ".cfi_return_column 16\n"                                                              \
            /* DW_CFA_def_cfa_expression: the word at byte 560, which is sp. */                    \
            ".cfi_escape 0x0f, 4, 0x8f, 0xb0, 0x04, 0x06\n"                                        \
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 19, 20, "  \
            "21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"                                             \
            "saved_in_frame \\number, 312+8*\\number\n"                                            \
            ".endr\n"                                                                              \
            "saved_in_frame 16, 568\n"                                                             \
            ".irp vector, 8, 9, 10, 11, 12, 13, 14, 15\n"                                          \
            "saved_in_frame 64+\\vector, 608+16*\\vector\n"                                        \
            ".endr\n"                                                                              \
            "nop\n"                                                                                \
            ".type " #name ", %function\n" #name ":\n"                                             \
            "mov x8, 139\n"                                                                        \
            "add x0, sp, 128\n"                                                                    \
            "bl " #hook "\n"                                                                       \
            "mov x8, 139\n" /* SYS_rt_sigreturn */                                                 \
            "svc 0\n"                                                                              \
            ".cfi_endproc\n"                                                                       \
            ".size " #name ", . - " #name "\n"                                                     \
            ".popsection\n"                                                                        \
            ".purgem saved_in_frame");                                                             \
    HIDDEN signal_restorer name
/* clang-format on */
