/* A core's memory: its segments, checked against the file's length. */
#include "cli/target/target.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/target/core_file.h"
#include "cli/target/core_notes.h"
#include "inspect/description.h"
#include "space/slots.h"

static struct core {
    int file;
    Elf *elf;
    Elf64_Phdr *segments; /* In address order. */
    size_t count;
} core;

static int compare_segments(const void *one, const void *other) {
    uintptr_t left = ((const Elf64_Phdr *)one)->p_vaddr,
              right = ((const Elf64_Phdr *)other)->p_vaddr;
    return (left > right) - (left < right);
}

static int compare_with_segment(const void *address, const void *entry) {
    const Elf64_Phdr *segment = entry;
    uintptr_t wanted = *(const uintptr_t *)address;
    return wanted < segment->p_vaddr ? -1 : wanted - segment->p_vaddr >= segment->p_memsz;
}

static const Elf64_Phdr *segment_at(uintptr_t address) {
    return core.count > 0 ? bsearch(&address, core.segments, core.count, sizeof *core.segments,
                                    compare_with_segment)
                          : NULL;
}

/* The kernel leaves out a mapping that was never written. In our tables, that means zeros. */
static bool read_memory(uintptr_t address, void *buffer, size_t length) {
    for (size_t done = 0, part; done < length; done += part) {
        const Elf64_Phdr *segment = segment_at(address + done);
        if (segment == NULL) return false;
        size_t within = address + done - segment->p_vaddr;
        bool is_stored = within < segment->p_filesz;
        part = smaller(length - done, (is_stored ? segment->p_filesz : segment->p_memsz) - within);
        if (!is_stored && !span_holds(slots_span(), address)) return false;
        if (!is_stored)
            memset((char *)buffer + done, 0, part);
        else if (pread(core.file, (char *)buffer + done, part,
                       (off_t)(segment->p_offset + within)) != (ssize_t)part)
            return false;
    }
    return true;
}

/* A core is a sparse file, and a reservation in it may be terabytes of hole. */
static void list_segment(const Elf64_Phdr *segment, span_visitor *visit, void *context) {
    const size_t first = segment->p_offset;
    for (size_t start = 0, end; start < segment->p_filesz; start = end) {
        off_t data = lseek(core.file, (off_t)(first + start), SEEK_DATA);
        if (data < 0 || data - first >= segment->p_filesz) return;
        start = align_down(data - first, PAGE_BYTES);
        end = smaller(align_up(lseek(core.file, data, SEEK_HOLE) - first, PAGE_BYTES),
                      segment->p_filesz);
        visit((struct span){segment->p_vaddr + start, segment->p_vaddr + end}, context);
    }
}

/* A segment with no contents was never written, or is hidden, or is a shared file's. */
static bool is_unstored_file(const Elf64_Phdr *segment) {
    if (segment->p_filesz == segment->p_memsz || !(segment->p_flags & PF_W)) return false;
    const struct target_mapping *mapping = target_mapping_at(segment->p_vaddr);
    return mapping != NULL && *mapping->name == '/' && !subject_is_in_module(segment->p_vaddr);
}

static bool list_memory(span_visitor *visit, void *context) {
    bool complete = !description.hides_from_cores;
    for (const Elf64_Phdr *segment = core.segments; segment < core.segments + core.count;
         segment++) {
        if (!(segment->p_flags & PF_X) || (segment->p_flags & PF_W))
            list_segment(segment, visit, context);
        complete = complete && !is_unstored_file(segment);
    }
    return complete;
}

static void close_core(void) {
    elf_end(core.elf);
    close(core.file);
    free(core.segments);
    core = (struct core){.file = -1};
}

static void check_present(uint64_t offset, uint64_t length) {
    uint64_t size = lseek(core.file, 0, SEEK_END);
    if (offset > size || length > size - offset)
        fail(
            failure_status,
            "%s is truncated: it ends at byte %zu, before what its headers promise; see ulimit -c, "
            "the disk's free space, and the limits in coredump.conf",
            target.title, (size_t)size);
}

static size_t check_header(void) {
    Elf64_Ehdr header;
    check_present(0, sizeof header);
    if (pread(core.file, &header, sizeof header, 0) != sizeof header)
        fail(failure_status, "cannot read %s: %s", target.title, strerror(errno));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != MACHINE_ELF_ID)
        fail(failure_status, "%s is not from " MACHINE_NAME, target.title);
    if (header.e_type != ET_CORE)
        fail(failure_status, "%s is a program or a library, not a core", target.title);
    check_present(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    /* With that many segments, their number is in a section's header at the end of the file. */
    if (header.e_phnum == PN_XNUM) check_present(header.e_shoff, sizeof(Elf64_Shdr));
    elf_version(EV_CURRENT);
    core.elf = elf_begin(core.file, ELF_C_READ, NULL);
    size_t count = 0;
    if (core.elf == NULL || elf_getphdrnum(core.elf, &count) != 0)
        fail(failure_status, "%s is damaged: %s", target.title, elf_errmsg(-1));
    return count;
}

static void check_segments(void) {
    if (core.count > 0) qsort(core.segments, core.count, sizeof *core.segments, compare_segments);
    uintptr_t reached = 0;
    for (size_t i = 0; i < core.count; i++) {
        const Elf64_Phdr *segment = &core.segments[i];
        if (segment->p_vaddr < reached || segment->p_filesz > segment->p_memsz ||
            (segment->p_vaddr | segment->p_memsz | segment->p_filesz) % SMALLEST_PAGE_BYTES != 0 ||
            __builtin_add_overflow(segment->p_vaddr, segment->p_memsz, &reached))
            fail(failure_status, "%s is damaged: its segments overlap or are misshapen",
                 target.title);
    }
}

/* The notes have named the files. This adds the rest. */
static void add_mappings(uintptr_t address_on_stack) {
    for (size_t i = 0; i < target.mapping_count; i++) {
        const Elf64_Phdr *segment = segment_at(target.mappings[i].span.start);
        target.mappings[i].may_hold_data = segment != NULL && (segment->p_flags & PF_W);
    }
    for (size_t i = 0; i < core.count; i++) {
        struct span span = {core.segments[i].p_vaddr,
                            core.segments[i].p_vaddr + core.segments[i].p_memsz};
        target_add_mapping((struct target_mapping){
            span, .name = span_holds(span, address_on_stack) ? "[stack]" : ""});
    }
}

void target_open_core(const char *path) {
    static const struct target_source source = {read_memory, list_memory, close_core};
    target = (struct target){.title = strcmp(path, "-") == 0 ? "the standard input" : path};
    core = (struct core){.file = core_file_open(path, target.title)};
    target.source = &source;
    size_t count = check_header();
    Elf64_Phdr segment, notes = {0};
    for (size_t i = 0; i < count; i++) {
        if (gelf_getphdr(core.elf, (int)i, &segment) == NULL)
            fail(failure_status, "%s is damaged: %s", target.title, elf_errmsg(-1));
        if (segment.p_filesz > 0) check_present(segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD) APPEND(core.segments, core.count, segment);
        if (segment.p_type == PT_NOTE && notes.p_type != PT_NOTE) notes = segment;
    }
    check_segments();
    add_mappings(core_notes_read(core.elf, &notes));
}
