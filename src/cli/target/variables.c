/* Names the variable at an address, and finds its declaration. */
#include "cli/target/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "inspect/subject.h"

enum { MOST_NESTING = 256 };

static int compare_objects(const void *one, const void *other) {
    uintptr_t left = ((const struct object_symbol *)one)->span.start;
    uintptr_t right = ((const struct object_symbol *)other)->span.start;
    return (left > right) - (left < right);
}

/* libdw searches the whole table for each address, and a report can ask about millions. */
static void list_objects(struct module *module) {
    module->has_listed_objects = true;
    for (int i = 1, count = dwfl_module_getsymtab(module->debug); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(module->debug, i, &symbol, &start, NULL, NULL, NULL);
        if (name != NULL && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0)
            APPEND(module->objects, module->object_count,
                   ((struct object_symbol){{start, start + symbol.st_size}, name}));
    }
    if (module->object_count > 0)
        qsort(module->objects, module->object_count, sizeof *module->objects, compare_objects);
}

static void set_name(struct variable *variable, const char *name) {
    const int room = sizeof variable->name - sizeof "...";
    snprintf(variable->name, sizeof variable->name, "%.*s%s", room, name,
             strlen(name) > (size_t)room ? "..." : "");
}

bool subject_find_variable(uintptr_t address, struct variable *variable) {
    struct module *module = module_at(address);
    if (module == NULL) return false;
    if (module->debug != NULL && !module->has_listed_objects) list_objects(module);
    *variable = (struct variable){module->span, .bias = module->bias};
    snprintf(variable->file, sizeof variable->file, "%s", module->path);
    for (size_t i = 0; i < module->object_count; i++) {
        const struct object_symbol *object = &module->objects[i];
        if (span_holds(object->span, address)) {
            variable->span = object->span;
            set_name(variable, readable_name(object->name));
            break;
        }
        if (object->span.start > address) {
            variable->span.end = object->span.start;
            break;
        }
        variable->span.start = larger(variable->span.start, object->span.end);
    }
    return true;
}

/* Zero unless the variable has one fixed address. */
static Dwarf_Addr address_of(Dwarf_Die *variable) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    Dwarf_Addr address = 0;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &steps, &count) != 0 ||
        count != 1)
        return 0;
    if (steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    return steps->atom == DW_OP_addr ? steps->number : address;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void list_declarations(struct module *module, Dwarf_Die *scope, Dwarf_Addr bias,
                              size_t nesting) {
    Dwarf_Die child;
    if (nesting == MOST_NESTING || dwarf_child(scope, &child) != 0) return;
    do {
        int tag = dwarf_tag(&child);
        Dwarf_Addr address = tag == DW_TAG_variable ? address_of(&child) : 0;
        if (address != 0)
            APPEND(module->declarations, module->declaration_count,
                   ((struct declaration){address + bias, child}));
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            list_declarations(module, &child, bias, nesting + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

/* Not dwarf_decl_file, which refuses the file number zero that DWARF 5 allows. */
static struct source_line declared_at(Dwarf_Die *variable) {
    struct source_line place = {0};
    Dwarf_Attribute file;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(variable, DW_AT_decl_file, &file), &number) == 0 &&
        dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) != NULL &&
        dwarf_getsrcfiles(&unit, &files, NULL) == 0 && dwarf_decl_line(variable, &place.line) == 0)
        place.file = dwarf_filesrc(files, number, NULL, NULL);
    return place;
}

struct source_line source_declaration_at(uintptr_t address) {
    struct module *module = module_at(address);
    Dwarf_Addr bias;
    Dwarf *dwarf = module != NULL ? dwfl_module_getdwarf(module->debug, &bias) : NULL;
    if (dwarf == NULL) return (struct source_line){0};
    Dwarf_Die unit, split;
    for (Dwarf_CU *next = NULL;
         !module->has_listed_declarations &&
         dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, &split) == 0;)
        list_declarations(module, split.addr != NULL ? &split : &unit, bias, 0);
    module->has_listed_declarations = true;
    for (size_t i = 0; i < module->declaration_count; i++)
        if (module->declarations[i].address == address)
            return declared_at(&module->declarations[i].entry);
    return (struct source_line){0};
}

void subject_add_declaration(uintptr_t address, struct text *line) {
    struct source_line place = source_declaration_at(address);
    if (place.file == NULL) return;
    text_add(line, ", declared at ");
    source_line_add(line, place);
}
