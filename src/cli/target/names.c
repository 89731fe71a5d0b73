#include "cli/target/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "inspect/subject.h"
#include "inspect/trace_report.h"
#include "os/file.h"

/* From the C++ ABI. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

const char *readable_name(const char *symbol) {
    if (symbol == NULL) return NULL;
    char *plain = format("%.*s", (int)strcspn(symbol, "@"), symbol);
    char *decoded = starts_with(plain, "_Z") ? __cxa_demangle(plain, NULL, NULL, NULL) : NULL;
    if (decoded == NULL) return plain;
    free(plain);
    return decoded;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *function_name(Dwarf_Die *function) {
    const char *symbol = string_attribute(function, DW_AT_linkage_name);
    return symbol != NULL ? readable_name(symbol) : string_attribute(function, DW_AT_name);
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

static struct source_line call_site(Dwarf_Die *unit, Dwarf_Die *inlined) {
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0) return (struct source_line){0};
    return (struct source_line){
        dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL),
        (int)number_attribute(inlined, DW_AT_call_line)};
}

/* Not dwfl_module_addrdie, which needs an index that clang leaves out. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit, Dwarf_Die *split) {
    for (Dwarf_CU *next = NULL; dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, split) == 0;)
        if (dwarf_haspc(unit, address) > 0) return true;
    return false;
}

enum { MOST_INLINED = 64, MOST_NESTING = 256 };
struct inlined_calls {
    Dwarf_Die calls[MOST_INLINED]; /* Outermost first. */
    size_t count;
};

/* A function's code may be described inside a namespace, a class or another function, whose own
 * addresses say nothing of it. Returns whether the address was found. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool find_inlined(Dwarf_Die *scope, Dwarf_Addr address, size_t nesting,
                         struct inlined_calls *found) {
    Dwarf_Die child;
    if (nesting == MOST_NESTING || dwarf_child(scope, &child) != 0) return false;
    do {
        bool holds = dwarf_haspc(&child, address) > 0;
        if (holds && dwarf_tag(&child) == DW_TAG_inlined_subroutine && found->count < MOST_INLINED)
            found->calls[found->count++] = child;
        if (find_inlined(&child, address, nesting + 1, found) || holds) return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static struct code_answer look_up_code(Dwfl_Module *module, uintptr_t address) {
    struct code_answer answer = {.address = address};
    struct source_line place = {0};
    struct inlined_calls inlined = {.count = 0};
    Dwarf_Addr bias = 0;
    Dwarf_Die unit, split;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (dwarf != NULL && find_unit(dwarf, address - bias, &unit, &split)) {
        Dwarf_Line *line = dwarf_getsrc_die(&unit, address - bias);
        place.file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &place.line);
        find_inlined(split.addr != NULL ? &split : &unit, address - bias, 0, &inlined);
    }
    while (inlined.count > 0) {
        Dwarf_Die *call = &inlined.calls[--inlined.count];
        APPEND(answer.frames, answer.count,
               ((struct source_frame){function_name(call), place, true}));
        place = call_site(&unit, call);
    }
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    /* Failing a symbol that holds the address, libdw gives a label somewhere before it. */
    name = name != NULL && offset < symbol.st_size ? readable_name(name) : NULL;
    APPEND(answer.frames, answer.count, ((struct source_frame){name, place, false}));
    return answer;
}

struct source_frame source_frame_at(uintptr_t address, size_t depth) {
    struct module *module = module_at(address);
    if (module == NULL || module->debug == NULL) return (struct source_frame){0};
    size_t index = 0;
    while (index < module->answer_count && module->answers[index].address != address) index++;
    if (index == module->answer_count)
        APPEND(module->answers, module->answer_count, look_up_code(module->debug, address));
    const struct code_answer *answer = &module->answers[index];
    return answer->frames[smaller(depth, answer->count - 1)];
}

void source_line_add(struct text *line, struct source_line place) {
    text_add_escaped(line, slice_of(place.file));
    text_add(line, ":");
    text_add_decimal(line, (unsigned)place.line);
}

bool subject_add_frame(uintptr_t address, size_t depth, struct text *line) {
    /* A template's name could leave no room on the line for its place. */
    enum { LONGEST_NAME = 400 };
    const struct module *module = module_at(address);
    if (module == NULL) {
        text_add_hex(line, address);
        text_add(line, " (in no loaded module)");
        return false;
    }
    struct source_frame frame = source_frame_at(address, depth);
    const char *name = frame.function != NULL ? frame.function : "?";
    text_add_escaped(line, (struct slice){name, strnlen(name, LONGEST_NAME)});
    if (strlen(name) > LONGEST_NAME) text_add(line, "...");
    if (frame.place.file != NULL) {
        text_add(line, " at ");
        source_line_add(line, frame.place);
    }
    text_add(line, frame.is_inlined ? " (inlined" : " (");
    if (!frame.is_inlined) trace_add_location(line, module->path, address - module->bias);
    text_add(line, module->debug == NULL   ? "; the file is missing or has changed)"
                   : module->is_unverified ? "; with no build ID, names may be of another build)"
                                           : ")");
    return frame.is_inlined;
}
