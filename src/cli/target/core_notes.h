/* A core's notes: its threads, its signal and its files. */
#pragma once

#include <gelf.h>

/* Fills in `target`, or fails with a message. Returns an address on the first thread's stack. */
uintptr_t core_notes_read(Elf *core, const Elf64_Phdr *notes);
