/* Preloaded before the library, this has the processor check its landing pads while the program
 * runs. The loader does that only if every object in the library is marked, which the start files
 * of older toolchains are not. With MISS_LANDING_PAD set, it calls past one: the control. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SKIPPED = 77, INSTRUCTION_BYTES = 4 };

static char *known_function;

static int protect_if_library(struct dl_phdr_info *module, size_t size, void *protection) {
    (void)size;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr, slack = start % getpagesize();
        if (part->p_type != PT_LOAD || (uintptr_t)known_function - start >= part->p_memsz) continue;
        return mprotect((void *)(start - slack), part->p_memsz + slack, *(int *)protection) == 0;
    }
    return 0;
}

static void protect_library(int protection) {
    if (dl_iterate_phdr(protect_if_library, &protection) != 1) abort();
}

__attribute__((constructor)) static void enforce(void) {
    if (!(getauxval(AT_HWCAP2) & HWCAP2_BTI)) {
        puts("the processor has no BTI");
        fflush(stdout);
        _exit(SKIPPED);
    }
    known_function = dlsym(RTLD_DEFAULT, "minesweeper_version");
    protect_library(PROT_READ | PROT_EXEC | PROT_BTI);
    if (getenv("MISS_LANDING_PAD") != NULL)
        ((void (*)(void))(known_function + INSTRUCTION_BYTES))();
}

/* Before the start files' code runs again. */
__attribute__((destructor)) static void relax(void) {
    protect_library(PROT_READ | PROT_EXEC);
}
