#include "elf/modules.h"

#include <sys/mman.h>

#include "arch/cpu.h"
#include "elf/dynamic.h"
#include "elf/redirect.h"
#include "os/file.h"

static void *address_of(module_handle module, const Elf64_Sym *symbol) {
    if (symbol == NULL) return NULL;
    void *address = (void *)(module->l_addr + redirect_original_value(symbol));
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) return cpu_resolve_function(address);
    return address;
}

void *module_symbol(module_handle module, const char *name) {
    return module != NULL ? address_of(module, dynamic_symbol(module, name)) : NULL;
}

module_handle module_own(void) {
    module_handle module = _r_debug.r_map;
    while (module != NULL && module->l_ld != _DYNAMIC) module = module->l_next;
    return module;
}

module_handle module_by_soname(const char *prefix) {
    for (module_handle module = _r_debug.r_map; module != NULL; module = module->l_next) {
        const char *soname = dynamic_soname(module);
        if (soname != NULL && starts_with(soname, prefix)) return module;
    }
    return NULL;
}

module_handle module_defining(const char *name, module_handle previous) {
    module_handle module = previous != NULL ? previous->l_next : _r_debug.r_map;
    while (module != NULL && dynamic_symbol(module, name) == NULL) module = module->l_next;
    return module;
}

bool module_is_minesweeper(module_handle module) {
    return module_symbol(module, "minesweeper_version") != NULL;
}

void *module_next_symbol(const char *name) {
    module_handle module = module_defining(name, module_own());
    while (module_is_minesweeper(module)) module = module_defining(name, module);
    void *next = module_symbol(module, name);
    if (next != NULL) return next;
    /* A program that links us after libc still reaches us by our own functions. */
    module_handle libc = module_by_soname("libc.so");
    if (libc == NULL || (next = module_symbol(libc, name)) != NULL) return next;
    /* libc may keep a name only for old programs, with no default version. */
    return address_of(libc, dynamic_next_version(libc, name, NULL));
}

static const Elf64_Phdr *segments(module_handle library, size_t *count) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)library->l_addr;
    *count = header->e_phnum;
    return (const Elf64_Phdr *)(library->l_addr + header->e_phoff);
}

struct span module_span(module_handle module) {
    size_t count, length = 0;
    for (const Elf64_Phdr *segment = segments(module, &count); count-- > 0; segment++)
        if (segment->p_type == PT_LOAD)
            length = larger(length, segment->p_vaddr + segment->p_memsz);
    return (struct span){module->l_addr, module->l_addr + align_up(length, PAGE_BYTES)};
}

int module_protection_at(module_handle library, uintptr_t address) {
    size_t count;
    for (const Elf64_Phdr *segment = segments(library, &count); count-- > 0; segment++)
        if (segment->p_type == PT_LOAD &&
            address - library->l_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_READ;
}
