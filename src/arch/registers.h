/* Saved registers: what each architecture supplies. */
#pragma once

#if defined __x86_64__
#include "arch/x86_64/registers.h"
#elif defined __aarch64__
#include "arch/aarch64/registers.h"
#endif

const char *register_name(size_t number);

struct registers registers_of_context(const ucontext_t *context);
/* For a signal with the code SI_KERNEL: whether an instruction caused it, and will again. */
bool context_is_at_bad_instruction(const ucontext_t *context);
struct registers registers_of_core(const struct elf_prstatus *status);
/* Zero if it comes in a THREAD_POINTER_NOTE. */
uintptr_t thread_pointer_of_core(const struct elf_prstatus *status);

/* For a thread that has called a bad address: moves it back inside the calling instruction.
 * `top_word` is the word at its stack pointer. */
void registers_undo_call(struct registers *registers, uintptr_t top_word);

struct interrupted_code {
    struct registers registers;
    bool had_page_fault; /* As the thread's last trap, which may have been before this signal. */
    uintptr_t fault_address;
};

/* False if the copy does not look like a frame that the kernel put at that address. */
bool saved_signal_parse(const struct saved_signal *copy, uintptr_t address,
                        struct interrupted_code *code);
/* Whether the frame's handler could return to `code`, or to the byte after it. */
bool saved_signal_returns_to(const struct saved_signal *copy, uintptr_t code,
                             bool (*read)(uintptr_t address, void *buffer, size_t length));
