/* libdw unwinds a stack, with the registers and the memory that we give it. */
#include "cli/target/modules.h"
#include "inspect/subject.h"

enum { ONLY_THREAD = 1 };

static const struct registers *first_registers;

static pid_t next_thread(Dwfl *session, void *context, void **thread) {
    (void)session, (void)context;
    bool is_first = *thread == NULL;
    *thread = &first_registers;
    return is_first ? ONLY_THREAD : 0;
}

/* libdw would follow a signed return address as it is. */
static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context) {
    (void)session, (void)context;
    if (!subject_read(address, word, sizeof *word)) return false;
    *word = registers_plain_address(*word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context) {
    (void)context;
    Dwarf_Word values[REGISTER_COUNT];
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        values[i] = registers_plain_address(first_registers->values[i]);
    dwfl_thread_state_register_pc(thread, values[CODE_REGISTER]);
    return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, values);
}

struct walk {
    struct backtrace *backtrace;
    size_t count;
};

static int add_frame(Dwfl_Frame *frame, void *context) {
    struct walk *walk = context;
    Dwarf_Addr address;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &address, &was_interrupted) || address == 0) return DWARF_CB_ABORT;
    /* A return address may belong to the line after the call. */
    walk->backtrace->frames[walk->count++] = address - !was_interrupted;
    /* Without a module's tables libdw would guess, by frame pointers that may not be there. */
    const struct module *module = module_at(address);
    return walk->count < BACKTRACE_FRAMES && module != NULL && module->debug != NULL
               ? DWARF_CB_OK
               : DWARF_CB_ABORT;
}

void subject_unwind(const struct registers *registers, struct backtrace *backtrace) {
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = next_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = set_registers};
    Dwfl *session = modules_session();
    if (dwfl_pid(session) < 0 && !dwfl_attach_state(session, NULL, ONLY_THREAD, &callbacks, NULL))
        return;
    first_registers = registers;
    dwfl_getthread_frames(session, ONLY_THREAD, add_frame, &(struct walk){backtrace, 0});
}
