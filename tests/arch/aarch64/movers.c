#include "../movers.h"

volatile int moving_stops;

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl in_general_register, in_vector_register, at_stack_edge, through_table\n"
        ".macro set_ready; mov w10, #1; stlr w10, [x1]; .endm\n"
        ".macro repeat_from label\n"
        "adrp x10, moving_stops; ldr w10, [x10, :lo12:moving_stops]; cbz w10, \\label\n"
        ".endm\n"

        "in_general_register: bti c; mvn x0, x0; set_ready\n"
        "1: mov x9, x0; mov x0, xzr; isb; mov x0, x9; mov x9, xzr\n"
        "repeat_from 1b; mov x0, xzr; ret\n"

        "in_vector_register: bti c; mvn x0, x0; mov v9.d[1], x0; mov x0, xzr; set_ready\n"
        "1: isb; repeat_from 1b; mov v9.d[1], xzr; ret\n"

        /* There is no red zone, so this is the word at the stack pointer. */
        "at_stack_edge: bti c; mvn x0, x0; stp xzr, xzr, [sp, #-16]!; set_ready\n"
        "1: ldr x9, [sp]; str x0, [sp]; mov x0, x9; mov x9, xzr; isb; repeat_from 1b\n"
        "str xzr, [sp], #16; mov x0, xzr; ret\n"

        "through_table: bti c; mvn x0, x0; mov x9, x3; str x0, [x2, x9, lsl #3]; set_ready\n"
        "1: ldr x0, [x2, x9, lsl #3]; str xzr, [x2, x9, lsl #3]; sub x9, x9, #513; and x9, x9, x3\n"
        "str x0, [x2, x9, lsl #3]; mov x0, xzr; mov w11, #20\n"
        "2: isb; subs w11, w11, #1; b.ne 2b; repeat_from 1b; ret\n"
        ".popsection\n");

/* Every processor has NEON. */
void require_movers(void) {}
