#include "../stacks.h"

#include <string.h>

void jump_on_stack(uintptr_t *top, void (*function)(void)) {
    *--top = 0xdeaddeaddeaddead;
    __asm__ volatile("movq %0, %%rsp\n jmp *%1" : : "r"(top), "r"(function) : "memory");
}

void call_on_stack(uintptr_t *top, void (*function)(void)) {
    __asm__ volatile("movq %0, %%rsp\n call *%1" : : "r"(top), "r"(function) : "memory");
}

void write_caller(char *code) {
    /* push %rax; call *%rdi; pop %rax; ret */
    static const unsigned char instructions[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    memcpy(code, instructions, sizeof instructions);
}
