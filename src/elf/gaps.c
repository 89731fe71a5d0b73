#include "elf/gaps.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "arch/machine.h"

uintptr_t gaps_find_header(uintptr_t address) {
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object module;
    if (_dl_find_object((void *)address, &module) != 0) return 0;
    /* The kernel maps the program and the loader, and leaves their gaps free for anything. */
    uintptr_t start = (uintptr_t)module.dlfo_map_start;
    return module.dlfo_link_map != _r_debug.r_map && start != _r_debug.r_ldbase ? start : 0;
#else
    (void)address;
    return 0;
#endif
}

bool gaps_include(const void *first_page, size_t distance) {
    const Elf64_Ehdr *header = first_page;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > PAGE_BYTES ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE_BYTES)
        return false;
    const Elf64_Phdr *segments = (const void *)((const char *)first_page + header->e_phoff);
    /* Segments are in order, and the first holds the header. */
    uintptr_t page = UINTPTR_MAX;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        uintptr_t start = align_down(segment->p_vaddr, PAGE_BYTES);
        if (page == UINTPTR_MAX) page = start + distance;
        if (page < segment->p_vaddr + segment->p_memsz) return page < start;
    }
    return false;
}
