#include "cli/target/modules.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/target/target.h"
#include "proc/maps.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
enum { MOST_SEGMENTS = 64, MOST_ID_BYTES = 64 };

struct module_search module_search;

static Dwfl *session;
static struct module *modules;
static size_t module_count;

/* What the target's memory says of a module. */
struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    unsigned char build_id[MOST_ID_BYTES];
    size_t id_bytes;
};

static void read_build_id(struct image *image, uintptr_t notes, size_t length) {
    struct {
        Elf64_Nhdr header;
        char owner[sizeof ELF_NOTE_GNU];
    } note;
    for (size_t at = 0;
         at < smaller(length, PAGE_BYTES) && subject_read(notes + at, &note, sizeof note);
         at += sizeof note.header + align_up(note.header.n_namesz, sizeof(Elf64_Word)) +
               align_up(note.header.n_descsz, sizeof(Elf64_Word)))
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_descsz <= MOST_ID_BYTES &&
            memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) == 0 &&
            subject_read(notes + at + sizeof note, image->build_id, note.header.n_descsz))
            image->id_bytes = note.header.n_descsz;
}

/* A program may also map an ELF file as data. Its last segment is then not where it belongs. */
static bool is_loaded(const struct module *module, const Elf64_Phdr *last) {
    uintptr_t start = module->bias + last->p_vaddr;
    const struct target_mapping *mapping = target_mapping_at(start);
    return last->p_filesz == 0 ||
           (mapping != NULL && strcmp(mapping->name, module->path) == 0 &&
            mapping->file_offset + (start - mapping->span.start) == last->p_offset);
}

static bool read_image(const struct target_mapping *mapping, struct image *image,
                       struct module *module) {
    const Elf64_Ehdr *header = &image->header;
    uintptr_t start = mapping->span.start;
    if (!subject_read(start, &image->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_SEGMENTS ||
        !subject_read(start + header->e_phoff, image->segments,
                      header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    const Elf64_Phdr *last = NULL, *end = image->segments + header->e_phnum;
    size_t gap_count = 0;
    *module = (struct module){.span.start = start, .path = mapping->name};
    for (const Elf64_Phdr *segment = image->segments; segment < end; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        if (last == NULL) module->bias = start - align_down(segment->p_vaddr, PAGE_BYTES);
        struct span gap = {align_up(module->span.end, PAGE_BYTES),
                           align_down(module->bias + segment->p_vaddr, PAGE_BYTES)};
        if (last != NULL && gap.start < gap.end && gap_count < MOST_GAPS)
            module->gaps[gap_count++] = gap;
        module->span.end = module->bias + segment->p_vaddr + segment->p_memsz;
        last = segment;
    }
    for (const Elf64_Phdr *segment = image->segments; segment < end; segment++)
        if (segment->p_type == PT_NOTE)
            read_build_id(image, module->bias + segment->p_vaddr, segment->p_filesz);
    return last != NULL && module->span.end > start && is_loaded(module, last);
}

/* Without a build ID, the headers are the best evidence that a core has. */
static bool is_file_of(Elf *elf, const struct image *image) {
    const void *id = NULL;
    if (image->id_bytes > 0)
        return dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)image->id_bytes &&
               memcmp(id, image->build_id, image->id_bytes) == 0;
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    if (header == NULL || memcmp(header, &image->header, sizeof *header) != 0) return false;
    const Elf64_Phdr *segments = elf64_getphdr(elf);
    return segments != NULL &&
           memcmp(segments, image->segments, header->e_phnum * sizeof *segments) == 0;
}

/* The target chose the path, so it is opened only if it leads to a regular file. */
static int open_if_file_of(const char *path, const struct image *image) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return -1;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    Elf *elf = file >= 0 ? elf_begin(file, ELF_C_READ, NULL) : NULL;
    bool matches = elf != NULL && is_file_of(elf, image);
    elf_end(elf);
    if (!matches && file >= 0) close(file);
    return matches ? file : -1;
}

static const char *root(void) {
    if (module_search.root != NULL) return module_search.root;
    return target.proc_folder != NULL ? format("%s/root", target.proc_folder) : "";
}

static const char *debug_folder(void) {
    return module_search.debug_folder != NULL ? module_search.debug_folder : SYSTEM_DEBUG_FOLDER;
}

static const char *by_build_id(const char *folder, const struct image *image) {
    char digits[2 * MOST_ID_BYTES + 1] = "";
    for (size_t i = 0; i < image->id_bytes; i++)
        sprintf(digits + 2 * i, "%02x", image->build_id[i]);
    return format("%s/.build-id/%.2s/%s.debug", folder, digits, digits + 2);
}

/* libdw seeks a separate debug file from the name that it is given, wherever the file came from. */
static Dwfl_Module *open_module(const struct module *module, const struct image *image,
                                struct span first_mapping) {
    const char *path = without_ending(module->path, MAPS_DELETED_MARK);
    const char *inside = format("%s%s", root(), path);
    const char *proc = target.proc_folder;
    const char *const places[] = {
        format("%s%s", debug_folder(), strrchr(path, '/')),
        inside,
        path,
        /* These two reach a file that has been replaced. */
        proc != NULL ? format("%s/map_files/%zx-%zx", proc, first_mapping.start, first_mapping.end)
                     : "",
        proc != NULL ? format("%s/exe", proc) : "",
        by_build_id(debug_folder(), image),
        by_build_id(SYSTEM_DEBUG_FOLDER, image),
    };
    int file = -1;
    for (size_t i = 0; i < COUNT_OF(places) && file < 0; i++)
        file = open_if_file_of(places[i], image);
    if (file < 0) return NULL;
    Dwfl_Module *debug = dwfl_report_elf(session, path, inside, file, module->bias, true);
    if (debug == NULL) close(file);
    return debug;
}

Dwfl *modules_session(void) {
    static char *search_path;
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .debuginfo_path = &search_path};
    if (session != NULL) return session;
    search_path =
        format(":.debug:%s:%s" SYSTEM_DEBUG_FOLDER ":" SYSTEM_DEBUG_FOLDER, debug_folder(), root());
    session = dwfl_begin(&callbacks);
    if (session == NULL) fail(failure_status, "cannot start libdw: %s", dwfl_errmsg(-1));
    for (size_t i = 0; i < target.mapping_count; i++) {
        const struct target_mapping *mapping = &target.mappings[i];
        struct image image = {0};
        struct module module;
        if (mapping->file_offset != 0 || *mapping->name != '/' || mapping->is_unsafe_to_read ||
            module_at(mapping->span.start) != NULL || !read_image(mapping, &image, &module))
            continue;
        module.debug = open_module(&module, &image, mapping->span);
        module.is_unverified = image.id_bytes == 0;
        APPEND(modules, module_count, module);
    }
    dwfl_report_end(session, NULL, NULL);
    return session;
}

static bool module_holds(const struct module *module, uintptr_t address) {
    for (size_t i = 0; i < MOST_GAPS; i++)
        if (span_holds(module->gaps[i], address)) return false;
    return span_holds(module->span, address);
}

struct module *module_at(uintptr_t address) {
    modules_session();
    for (size_t i = 0; i < module_count; i++)
        if (module_holds(&modules[i], address)) return &modules[i];
    return NULL;
}

bool subject_is_in_module(uintptr_t address) {
    return module_at(address) != NULL;
}

void modules_close(void) {
    for (size_t i = 0; i < module_count; i++) {
        for (size_t j = 0; j < modules[i].answer_count; j++) free(modules[i].answers[j].frames);
        free(modules[i].answers);
        free(modules[i].objects);
        free(modules[i].declarations);
    }
    free(modules);
    dwfl_end(session);
    modules = NULL;
    module_count = 0;
    session = NULL;
}
