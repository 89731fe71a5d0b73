#include "elf/frame_index.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "elf/libc.h"
#include "elf/own_code.h"

/* .eh_frame_hdr, as linkers write it. Offsets are from its start. */
struct frame_index {
    uint8_t version, tables_encoding, count_encoding, row_encoding;
    int32_t tables;
    uint32_t count;
    struct {
        int32_t function, entry;
    } rows[];
};
static const uint8_t usual_header[] = {1, 0x1b, 0x03, 0x3b};

#ifdef DLFO_STRUCT_HAS_EH_DBASE
static const struct frame_index *index_for(uintptr_t address) {
    struct dl_find_object module;
    return _dl_find_object((void *)address, &module) == 0 ? module.dlfo_eh_frame : NULL;
}

bool frame_index_needs_lock(uintptr_t address) {
    (void)address;
    return false;
}
#else
struct search {
    uintptr_t address;
    const struct frame_index *index;
};

static int consider_module(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    bool holds = false;
    search->index = NULL;
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        holds |= header->p_type == PT_LOAD && search->address - start < header->p_memsz;
        if (header->p_type == PT_GNU_EH_FRAME) search->index = (const void *)start;
    }
    return holds;
}

/* Of our code and libc, which are never unloaded. NULL for any other address. */
static const Elf64_Ehdr *lasting_header(uintptr_t address) {
    struct span module = span_holds(own_code(), address) ? own_code() : libc_span();
    return span_holds(module, address) ? (const Elf64_Ehdr *)module.start : NULL;
}

static const struct frame_index *index_for(uintptr_t address) {
    struct search search = {address, NULL};
    const Elf64_Ehdr *header = lasting_header(address);
    if (header == NULL) return dl_iterate_phdr(consider_module, &search) ? search.index : NULL;
    struct dl_phdr_info module = {.dlpi_addr = header->e_type == ET_DYN ? (uintptr_t)header : 0,
                                  .dlpi_phdr = (const void *)((uintptr_t)header + header->e_phoff),
                                  .dlpi_phnum = header->e_phnum};
    return consider_module(&module, sizeof module, &search) ? search.index : NULL;
}

bool frame_index_needs_lock(uintptr_t address) {
    return lasting_header(address) == NULL;
}
#endif

struct frame_entry frame_index_search(uintptr_t address) {
    const struct frame_index *index = index_for(address);
    if (index == NULL || memcmp(index, usual_header, sizeof usual_header) != 0)
        return (struct frame_entry){0};
    uintptr_t base = (uintptr_t)index;
    size_t before = 0;
    for (size_t after = index->count; before < after;) {
        size_t middle = before + (after - before) / 2;
        if (base + index->rows[middle].function <= address)
            before = middle + 1;
        else
            after = middle;
    }
    if (before == 0) return (struct frame_entry){0};
    return (struct frame_entry){(const uint8_t *)(base + index->rows[before - 1].entry),
                                base + index->rows[before - 1].function};
}
