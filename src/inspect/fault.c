#include "inspect/fault.h"

#include "inspect/description.h"

/* How much stack the program's handler may have used. */
#define DEEPEST_HANDLER_BYTES (256 * KIB)

static void take_signal(struct fault *fault, const siginfo_t *information) {
    fault->signal_number = information->si_signo;
    fault->was_sent = information->si_code <= 0;
    /* SI_KERNEL comes with no address, as for one that is not canonical. */
    fault->has_address = !fault->was_sent && information->si_code != SI_KERNEL &&
                         (fault->signal_number == SIGSEGV || fault->signal_number == SIGBUS);
    fault->address = fault->has_address ? (uintptr_t)information->si_addr : 0;
}

/* A call through a pointer that free has zeroed ends where there are no unwind tables. */
static void unwind(struct fault *fault) {
    struct registers from = fault->registers;
    uintptr_t code = from.values[CODE_REGISTER];
    bool called_nothing = fault->has_address && fault->address == code;
    if (called_nothing)
        registers_undo_call(&from, subject_word((const void *)from.values[STACK_REGISTER]));
    struct backtrace found = {{0}};
    if (!called_nothing || subject_is_in_module(from.values[CODE_REGISTER]))
        subject_unwind(&from, &found);
    fault->backtrace = (struct backtrace){{code}};
    for (size_t i = 1; i < BACKTRACE_FRAMES; i++)
        fault->backtrace.frames[i] = found.frames[i - called_nothing];
}

/* Unwinders give either a return address or the byte before it. */
static bool passes_through(const struct backtrace *backtrace, uintptr_t code) {
    for (size_t i = 1; i < BACKTRACE_FRAMES && backtrace->frames[i] != 0; i++)
        if (code - backtrace->frames[i] <= 1) return true;
    return false;
}

/* Where the handler's return is in the backtrace. Zero if nowhere. If a restorer is known only by
 * its code, ours cannot be told in a core, which lacks that code. */
static size_t find_return(const struct backtrace *backtrace, const struct saved_signal *saved) {
    size_t fallback = 0;
    for (size_t i = 1; i < BACKTRACE_FRAMES && backtrace->frames[i] != 0; i++) {
        if (saved_signal_returns_to(saved, backtrace->frames[i], subject_read)) return i;
        if (!RESTORER_HAS_UNWIND_TABLES && span_holds(description.library, backtrace->frames[i]))
            fallback = i;
    }
    return fallback;
}

/* At a restorer that has no tables, libdw stops, or goes on from the interrupted code's caller. */
static bool passes_over(const struct backtrace *backtrace, size_t restorer_index,
                        struct registers interrupted) {
    if (RESTORER_HAS_UNWIND_TABLES || restorer_index + 1 == BACKTRACE_FRAMES) return false;
    uintptr_t next = backtrace->frames[restorer_index + 1];
    registers_undo_call(&interrupted, 0);
    return next == 0 || next == interrupted.values[CODE_REGISTER];
}

/* Stacks also hold the frames of handlers that have long returned, so the backtrace must agree. */
static bool read_caught_fault(const struct fault *latest, uintptr_t address, struct fault *caught) {
    struct saved_signal saved;
    struct interrupted_code code;
    if (!subject_read(address, &saved, sizeof saved) || !saved_signal_parse(&saved, address, &code))
        return false;
    size_t index = find_return(&latest->backtrace, &saved);
    if (index == 0) return false;
    uintptr_t instruction = code.registers.values[CODE_REGISTER];
    bool called_nothing = code.had_page_fault && code.fault_address == instruction;
    if (!called_nothing && !passes_through(&latest->backtrace, instruction) &&
        !passes_over(&latest->backtrace, index, code.registers))
        return false;
    *caught = (struct fault){latest->thread_id, .final_signal = latest->signal_number,
                             .registers = code.registers};
    take_signal(caught, &saved.information);
    bool has_information = is_crash_signal(caught->signal_number) && !caught->was_sent &&
                           (!caught->has_address || caught->address == code.fault_address);
    if (has_information || !code.had_page_fault) return has_information;
    take_signal(caught, &(siginfo_t){.si_signo = latest->signal_number == SIGBUS ? SIGBUS : SIGSEGV,
                                     .si_code = SEGV_MAPERR});
    caught->address = code.fault_address;
    return true;
}

void fault_find(struct fault *fault, int thread_id, const siginfo_t *information,
                const struct registers *registers) {
    *fault = (struct fault){thread_id, .registers = *registers};
    take_signal(fault, information);
    unwind(fault);
    if (fault->has_address) return;
    uintptr_t top = align_up(registers->values[STACK_REGISTER], SAVED_SIGNAL_STEP);
    for (size_t depth = 0; depth < DEEPEST_HANDLER_BYTES; depth += SAVED_SIGNAL_STEP) {
        struct fault caught;
        if (!read_caught_fault(fault, top + depth, &caught)) continue;
        *fault = caught;
        unwind(fault);
        return;
    }
}
