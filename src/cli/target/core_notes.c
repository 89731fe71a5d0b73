#include "cli/target/core_notes.h"

#include <string.h>

#include "cli/command.h"
#include "cli/target/target.h"

struct note {
    const char *bytes;
    size_t length;
};

static _Noreturn void refuse(const char *what) {
    fail(failure_status, "%s is damaged: %s", target.title, what);
}

static void copy_from(struct note note, size_t offset, void *copy, size_t length) {
    if (offset > note.length || length > note.length - offset) refuse("a note is cut short");
    memcpy(copy, note.bytes + offset, length);
}

static void read_thread(struct note note) {
    struct elf_prstatus status;
    copy_from(note, 0, &status, sizeof status);
    if (target.thread_count == 0) {
        target.registers = registers_of_core(&status);
        target.signal = (siginfo_t){.si_signo = status.pr_cursig, .si_code = SI_KERNEL};
    }
    target_add_thread((struct target_thread){status.pr_pid, thread_pointer_of_core(&status)});
}

static void read_thread_pointer(struct note note) {
    uintptr_t *pointer = &target.threads[target.thread_count - 1].descriptor;
    copy_from(note, 0, pointer, sizeof *pointer);
}

static bool has_owner(const char *name, size_t name_bytes, const char *owner) {
    return name_bytes == strlen(owner) + 1 && memcmp(name, owner, name_bytes) == 0;
}

static void read_process(struct note note) {
    struct elf_prpsinfo process;
    copy_from(note, 0, &process, sizeof process);
    target.id = process.pr_pid;
}

/* A count and a page size, then that many ranges, then as many names. */
static void read_files(struct note note) {
    struct {
        uint64_t count, page_bytes;
    } header;
    struct {
        struct span span;
        uint64_t first_page;
    } range;
    copy_from(note, 0, &header, sizeof header);
    if (header.count > note.length / sizeof range) refuse("its list of files is cut short");
    size_t name = sizeof header + header.count * sizeof range;
    for (size_t i = 0; i < header.count; i++) {
        copy_from(note, sizeof header + i * sizeof range, &range, sizeof range);
        if (name >= note.length || memchr(note.bytes + name, '\0', note.length - name) == NULL ||
            range.span.start >= range.span.end)
            refuse("its list of files makes no sense");
        target_add_mapping((struct target_mapping){range.span, range.first_page * header.page_bytes,
                                                   .name = note.bytes + name});
        name += strlen(note.bytes + name) + 1;
    }
}

/* The kernel put the program's random bytes on the first stack. */
static uintptr_t find_stack(struct note note) {
    Elf64_auxv_t entry;
    for (size_t at = 0; at + sizeof entry <= note.length; at += sizeof entry) {
        copy_from(note, at, &entry, sizeof entry);
        if (entry.a_type == AT_RANDOM) return entry.a_un.a_val;
    }
    return 0;
}

uintptr_t core_notes_read(Elf *core, const Elf64_Phdr *notes) {
    Elf_Data *data =
        elf_getdata_rawchunk(core, (int64_t)notes->p_offset, notes->p_filesz, ELF_T_NHDR);
    uintptr_t address_on_stack = 0;
    GElf_Nhdr header;
    for (size_t next = 0, owner, start;
         data != NULL && (next = gelf_getnote(data, next, &header, &owner, &start)) > 0;) {
        const char *bytes = data->d_buf;
        struct note note = {bytes + start, header.n_descsz};
        if (has_owner(bytes + owner, header.n_namesz, "LINUX") &&
            header.n_type == THREAD_POINTER_NOTE && target.thread_count > 0)
            read_thread_pointer(note);
        if (!has_owner(bytes + owner, header.n_namesz, "CORE")) continue;
        if (header.n_type == NT_PRSTATUS) read_thread(note);
        if (header.n_type == NT_PRPSINFO) read_process(note);
        if (header.n_type == NT_FILE) read_files(note);
        if (header.n_type == NT_AUXV) address_on_stack = find_stack(note);
        /* gdb writes one after each thread. */
        if (header.n_type == NT_SIGINFO && target.thread_count == 1)
            copy_from(note, 0, &target.signal, sizeof target.signal);
    }
    if (target.thread_count == 0) refuse("its notes list no thread");
    if (target.mapping_count == 0) refuse("its notes list no file");
    return address_on_stack;
}
