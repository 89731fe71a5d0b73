#include "../stacks.h"

#include <string.h>

/* A function's landing pad accepts a jump only through x16 or x17. */
void jump_on_stack(uintptr_t *top, void (*function)(void)) {
    __asm__ volatile("mov sp, %0; mov x16, %1; mov x29, %2; mov x30, %2; br x16"
                     :
                     : "r"(top), "r"(function), "r"(0xdeaddeaddeaddead)
                     : "x16", "x30", "memory");
}

void call_on_stack(uintptr_t *top, void (*function)(void)) {
    __asm__ volatile("mov sp, %0; blr %1" : : "r"(top), "r"(function) : "x30", "memory");
}

void write_caller(char *code) {
    /* str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret */
    static const uint32_t instructions[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
    memcpy(code, instructions, sizeof instructions);
    __builtin___clear_cache(code, code + sizeof instructions);
}
