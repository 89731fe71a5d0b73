#include "every_register.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { GENERAL_REGISTERS = 31, VECTOR_REGISTERS = 32, NUMBER_REGISTER = 8 };

#define NEGATIVE_AND_CARRY 0xa0000000
#define ROUND_TOWARDS_ZERO 0x00c00000
#define INEXACT_AND_OVERFLOWED 0x14

struct register_file {
    uint64_t general[GENERAL_REGISTERS], flags, control, status;
    _Alignas(16) uint64_t vectors[VECTOR_REGISTERS][2];
};
_Static_assert(offsetof(struct register_file, vectors) == 272, "as the assembly has it");

/* Loads every register from the file, makes the call, and stores them all back. */
void call_with_register_file(struct register_file *file);
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".macro for_general operation\n"
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "\\operation x\\n, [x0, #\\n * 8]\n"
        ".endr; .endm\n"
        ".macro for_vectors operation\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,"
        "30,31\n"
        "\\operation q\\n, [x0, #272 + \\n * 16]\n"
        ".endr; .endm\n"
        ".macro for_callee_saved operation\n"
        ".irp n, 19,20,21,22,23,24,25,26,27,28,29,30\n"
        "\\operation x\\n, [sp, #(\\n - 19) * 8]\n"
        ".endr\n"
        ".irp n, 8,9,10,11,12,13,14,15\n"
        "\\operation d\\n, [sp, #(\\n + 4) * 8]\n"
        ".endr; .endm\n"

        "call_with_register_file: .cfi_startproc; .cfi_undefined x30\n"
        "bti c; sub sp, sp, #192; for_callee_saved str\n"
        "mrs x1, fpcr; stp x0, x1, [sp, #160]\n"
        "ldp x1, x2, [x0, #248]; ldr x3, [x0, #264]; msr nzcv, x1; msr fpcr, x2; msr fpsr, x3\n"
        /* The library must be able to trace x0, which the result replaces, to a copy. */
        "ldr x1, [x0]; str x1, [sp, #184]; for_vectors ldr; for_general ldr; ldr x0, [sp, #184]\n"
        "svc #0\n"
        "str x0, [sp, #176]; ldr x0, [sp, #160]; for_general str; for_vectors str\n"
        "mrs x1, nzcv; mrs x2, fpcr; mrs x3, fpsr; stp x1, x2, [x0, #248]; str x3, [x0, #264]\n"
        "ldp x1, x2, [sp, #168]; msr fpcr, x1; str x2, [x0]\n"
        "for_callee_saved ldr; add sp, sp, #192; ret; .cfi_endproc\n"
        ".popsection\n");

struct checked_call call_checking_registers(long number, const long arguments[6]) {
    const uint64_t pattern = 0x0123456789abcdef;
    struct register_file before = {.flags = NEGATIVE_AND_CARRY,
                                   .control = ROUND_TOWARDS_ZERO,
                                   .status = INEXACT_AND_OVERFLOWED};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) before.general[i] = pattern * (i + 1);
    for (size_t i = 0; i < VECTOR_REGISTERS; i++) {
        before.vectors[i][0] = pattern * (GENERAL_REGISTERS + i + 1);
        before.vectors[i][1] = ~before.vectors[i][0];
    }
    memcpy(before.general, arguments, 6 * sizeof *arguments);
    before.general[NUMBER_REGISTER] = number;

    struct register_file after = before;
    call_with_register_file(&after);
    int changed = (after.flags != before.flags) + (after.control != before.control) +
                  (after.status != before.status);
    for (size_t i = 1; i < GENERAL_REGISTERS; i++) changed += after.general[i] != before.general[i];
    for (size_t i = 0; i < VECTOR_REGISTERS; i++)
        changed += memcmp(after.vectors[i], before.vectors[i], sizeof *after.vectors) != 0;
    return (struct checked_call){(long)after.general[0], changed};
}
