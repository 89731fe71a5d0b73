#include "elf/symbols.h"

#include <string.h>

#include "os/file.h"
#include "os/syscall.h"

struct search {
    uintptr_t address, first_segment;
    struct loaded_module *module;
};

static int consider_module(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    search->first_segment = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        if (header->p_type != PT_LOAD) continue;
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        struct span segment = {start, start + header->p_memsz};
        if (search->first_segment == 0) search->first_segment = start;
        if (!span_holds(segment, search->address)) continue;
        *search->module = (struct loaded_module){.bias = info->dlpi_addr,
                                                 .segment = segment,
                                                 .headers = info->dlpi_phdr,
                                                 .header_count = info->dlpi_phnum};
        strncat(search->module->file.text, info->dlpi_name, MAPPING_NAME_CAPACITY - 1);
        return 1;
    }
    return 0;
}

bool symbols_find_module(uintptr_t address, struct loaded_module *module) {
    struct search search = {address, .module = module};
    if (dl_iterate_phdr(consider_module, &search) == 0) return false;
    /* The loader has no name for the program, and a relative one may have gone stale. */
    if (module->file.text[0] != '/') mapping_name_at(search.first_segment, &module->file);
    return true;
}

static bool read_at(int file, uint64_t offset, void *buffer, size_t length) {
    return os_call(SYS_pread64, file, (long)buffer, (long)length, (long)offset) == (long)length;
}

static bool file_holds(int file, uint64_t offset, const void *expected, size_t length) {
    char found[512];
    length = smaller(length, sizeof found);
    return read_at(file, offset, found, length) && memcmp(found, expected, length) == 0;
}

/* An upgrade may have replaced the file. The notes hold its build ID. */
static bool is_loaded_file(int file, const Elf64_Ehdr *elf, const struct loaded_module *module) {
    const Elf64_Phdr *header = module->headers, *end = header + module->header_count;
    if (!file_holds(file, elf->e_phoff, header, module->header_count * sizeof *header))
        return false;
    for (; header < end; header++)
        if (header->p_type == PT_NOTE && header->p_memsz > 0 &&
            !file_holds(file, header->p_offset, (const void *)(module->bias + header->p_vaddr),
                        header->p_memsz))
            return false;
    return true;
}

static bool read_section(int file, const Elf64_Ehdr *elf, size_t index, Elf64_Shdr *section) {
    return index < elf->e_shnum &&
           read_at(file, elf->e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool find_table(int file, const Elf64_Ehdr *elf, uint32_t type, Elf64_Shdr *table) {
    for (size_t i = 0; read_section(file, elf, i, table); i++)
        if (table->sh_type == type) return true;
    return false;
}

/* Returns the offset of the name, or 0 with the span narrowed to a gap between symbols. */
static uint32_t search_table(int file, const Elf64_Shdr *table, uintptr_t bias, uintptr_t address,
                             struct span *span) {
    Elf64_Sym entries[64] = {0};
    for (size_t done = 0, length; done < table->sh_size; done += length) {
        length = smaller(table->sh_size - done, sizeof entries);
        if (!read_at(file, table->sh_offset + done, entries, length)) break;
        for (const Elf64_Sym *entry = entries; entry < entries + length / sizeof *entry; entry++) {
            unsigned type = ELF64_ST_TYPE(entry->st_info);
            if (entry->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
            struct span extent = {bias + entry->st_value, bias + entry->st_value + entry->st_size};
            if (span_holds(extent, address)) {
                *span = extent;
                return entry->st_name;
            }
            if (extent.start > address)
                span->end = smaller(span->end, extent.start);
            else
                span->start = larger(span->start, extent.end);
        }
    }
    return 0;
}

void symbols_find(const struct loaded_module *module, uintptr_t address, struct symbol *symbol) {
    *symbol = (struct symbol){.span = module->segment};
    Elf64_Ehdr elf = {0};
    Elf64_Shdr table = {0}, names = {0};
    int file = file_open(module->file.text);
    if (file >= 0 && read_at(file, 0, &elf, sizeof elf) && is_loaded_file(file, &elf, module) &&
        (find_table(file, &elf, SHT_SYMTAB, &table) ||
         find_table(file, &elf, SHT_DYNSYM, &table)) &&
        read_section(file, &elf, table.sh_link, &names)) {
        uint32_t name = search_table(file, &table, module->bias, address, &symbol->span);
        if (name != 0) read_at(file, names.sh_offset + name, symbol->name, sizeof symbol->name - 1);
        symbol->name[strcspn(symbol->name, "@")] = '\0'; /* A version may follow. */
    }
    file_close(file);
}
