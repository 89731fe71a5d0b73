/* The number of a call is still in x8. Its first argument is followed back through the code before
 * the call, to a constant, or to a register or a stack slot that still holds it. Any code that is
 * not understood gives no argument. The encodings are those of the Arm Architecture Reference
 * Manual, chapter C4. */
#include "arch/syscall_site.h"

#include <sys/syscall.h>

#include "arch/machine.h"
#include "arch/registers.h"
#include "arch/signal_frame.h"

enum { LONGEST_LEAD = 24, LONGEST_FUNCTION = 16384 }; /* In instructions. */
enum { NUMBER = 8, FRAME_POINTER = 29, STACK_OR_ZERO = 31 };

static uint32_t field(uint32_t instruction, unsigned lowest, unsigned bits) {
    return instruction >> lowest & ((1U << bits) - 1);
}

static long signed_field(uint32_t instruction, unsigned lowest, unsigned bits) {
    return (int32_t)(instruction << (32 - lowest - bits)) >> (32 - bits);
}

static bool matches(uint32_t instruction, uint32_t mask, uint32_t pattern) {
    return (instruction & mask) == pattern;
}

static uint32_t bit_of_register(uint32_t instruction, unsigned lowest) {
    return 1U << field(instruction, lowest, 5);
}

/* How many instructions a conditional branch goes forward. Zero for anything else. */
static long conditional_step(uint32_t instruction) {
    if (matches(instruction, 0xff000000, 0x54000000) ||
        matches(instruction, 0x7e000000, 0x34000000))
        return signed_field(instruction, 5, 19);
    return matches(instruction, 0x7e000000, 0x36000000) ? signed_field(instruction, 5, 14) : 0;
}

static long branch_step(uint32_t instruction) {
    return matches(instruction, 0xfc000000, 0x14000000) ? signed_field(instruction, 0, 26)
                                                        : conditional_step(instruction);
}

static bool is_load_or_store(uint32_t instruction) {
    return matches(instruction, 0x0a000000, 0x08000000);
}

static bool is_pair(uint32_t instruction) {
    return matches(instruction, 0x38000000, 0x28000000);
}

/* With a plain offset from its base, which it leaves alone. */
static bool is_plain_access(uint32_t instruction) {
    return matches(instruction, 0x3b000000, 0x39000000) ||
           matches(instruction, 0x3b800000, 0x29000000);
}

static bool is_of_vectors(uint32_t instruction) {
    return field(instruction, 26, 1);
}

static bool is_plain_store(uint32_t instruction) {
    unsigned load_bits = is_pair(instruction) || is_of_vectors(instruction) ? 1 : 2;
    return is_plain_access(instruction) && field(instruction, 22, load_bits) == 0;
}

/* A bit for each register that it may write; the last is the stack pointer's. All of them for a
 * jump or a call. */
static uint32_t registers_written(uint32_t instruction) {
    const uint32_t first = bit_of_register(instruction, 0), last = 1U << STACK_OR_ZERO;
    if (conditional_step(instruction) != 0 || instruction == 0xd503201f /* nop */) return 0;
    if (matches(instruction, 0xfff00000, 0xd5300000)) return first; /* mrs */
    if (matches(instruction, 0x1c000000, 0x14000000)) return UINT32_MAX;
    /* A comparison names the zero register. */
    if (matches(instruction, 0x3c000000, 0x30000000) ||
        matches(instruction, 0x2e000000, 0x2a000000))
        return first & ~last;
    if (!is_load_or_store(instruction)) return first;
    if (!is_plain_access(instruction)) return UINT32_MAX;
    if (is_of_vectors(instruction) || is_plain_store(instruction)) return 0;
    return (first | (is_pair(instruction) ? bit_of_register(instruction, 10) : 0)) & ~last;
}

/* The argument is the value of `holder` at the present point of the walk, plus `addend`. If it is
 * narrow, only the lower half counts, and is then extended. */
struct walk {
    const mcontext_t *machine;
    bool (*would_fault)(uintptr_t page);
    uint32_t overwritten; /* Between that point and the frame. */
    bool has_passed_store;
    unsigned holder;
    long addend;
    enum { WHOLE, ZERO_EXTENDED, SIGN_EXTENDED } width;
    long argument;
};

enum progress { SEARCHING, FOUND, LOST };

static bool is_intact(const struct walk *walk, unsigned number) {
    return !(walk->overwritten >> number & 1);
}

static long value_in_frame(const struct walk *walk, unsigned number) {
    return (long)(number == STACK_OR_ZERO ? walk->machine->sp : walk->machine->regs[number]);
}

static enum progress finish(struct walk *walk, long value) {
    uint64_t sum = (uint64_t)value + walk->addend;
    walk->argument = walk->width == WHOLE           ? (long)sum
                     : walk->width == ZERO_EXTENDED ? (long)(uint32_t)sum
                                                    : (int32_t)sum;
    return FOUND;
}

/* False if an addition has been passed, which the extension would have to come before. */
static bool narrow(struct walk *walk, bool is_signed) {
    if (walk->width != WHOLE) return true;
    walk->width = is_signed ? SIGN_EXTENDED : ZERO_EXTENDED;
    return walk->addend == 0;
}

static bool is_copy(uint32_t instruction) {
    return matches(instruction, 0x7fe0ffe0, 0x2a0003e0);
}

/* Memory but the stack may have changed while the call slept. A ring's descriptor, which liburing
 * loads just before its call, stays for as long as the ring is in use. */
static enum progress load_again(struct walk *walk, uint32_t instruction) {
    unsigned base = field(instruction, 5, 5);
    bool is_wide = field(instruction, is_pair(instruction) ? 31 : 30, 1);
    long bytes = is_wide ? 8 : 4, index = field(instruction, 10, 12);
    if (is_pair(instruction))
        index = signed_field(instruction, 15, 7) + (field(instruction, 0, 5) != walk->holder);
    uintptr_t slot = value_in_frame(walk, base) + index * bytes;
    bool is_on_stack = base == STACK_OR_ZERO ||
                       (base == FRAME_POINTER && slot - walk->machine->sp < SMALLEST_PAGE_BYTES);
    bool is_ring = !is_wide && (int)walk->machine->regs[NUMBER] == SYS_io_uring_enter;
    if (!(is_on_stack || is_ring) || !is_intact(walk, base) || walk->has_passed_store ||
        (!is_wide && !narrow(walk, false)))
        return LOST;
    if (!is_on_stack && walk->would_fault(align_down(machine_untagged(slot), PAGE_BYTES)))
        return LOST;
    return finish(walk, is_wide ? *(const long *)slot : *(const uint32_t *)slot);
}

/* For an instruction that writes the holder. */
static enum progress follow_source(struct walk *walk, uint32_t instruction) {
    if (matches(instruction, 0xbfc00000, 0xb9400000) ||
        matches(instruction, 0x7fc00000, 0x29400000))
        return load_again(walk, instruction);
    if (!field(instruction, 31, 1) && !narrow(walk, false)) return LOST;
    long constant = (long)((uint64_t)field(instruction, 5, 16) << 16 * field(instruction, 21, 2));
    if (matches(instruction, 0x7f800000, 0x52800000)) return finish(walk, constant);
    if (matches(instruction, 0x7f800000, 0x12800000)) return finish(walk, ~constant);
    walk->holder = field(instruction, is_copy(instruction) ? 16 : 5, 5);
    if (is_copy(instruction)) return walk->holder == STACK_OR_ZERO ? finish(walk, 0) : SEARCHING;
    if (matches(instruction, 0xfffffc00, 0x93407c00)) /* sxtw */
        return walk->holder != STACK_OR_ZERO && narrow(walk, true) ? SEARCHING : LOST;
    if (!matches(instruction, 0x3fc00000, 0x11000000)) return LOST; /* add or sub, of a constant */
    walk->addend += (field(instruction, 30, 1) ? -1L : 1L) * field(instruction, 10, 12);
    return SEARCHING;
}

static enum progress step_back(struct walk *walk, uint32_t instruction) {
    uint32_t written = registers_written(instruction);
    unsigned target = field(instruction, 0, 5);
    if (written == UINT32_MAX) return LOST;
    if (is_copy(instruction) && field(instruction, 16, 5) == walk->holder &&
        larger(target, walk->holder) != STACK_OR_ZERO && is_intact(walk, target) &&
        (field(instruction, 31, 1) || walk->width != WHOLE))
        return finish(walk, value_in_frame(walk, target));
    walk->overwritten |= written;
    enum progress progress =
        written >> walk->holder & 1 ? follow_source(walk, instruction) : SEARCHING;
    walk->has_passed_store |= is_plain_store(instruction);
    if (progress != SEARCHING || !is_intact(walk, walk->holder)) return progress;
    return finish(walk, value_in_frame(walk, walk->holder));
}

/* Whether the thread could have come to `next` without passing `first`. */
static bool has_side_entrance(const uint32_t *first, const uint32_t *next, const uint32_t *start,
                              const uint32_t *end) {
    for (const uint32_t *code = start; code < end; code++) {
        long step = branch_step(*code);
        if (step != 0 && step > first - code && step <= next - code) return true;
    }
    return false;
}

/* Through a table, or to a part of the function that lies elsewhere and may come back anywhere. */
static bool has_unknown_jump(const uint32_t *start, const uint32_t *end) {
    for (const uint32_t *code = start; code < end; code++) {
        long step = branch_step(*code);
        if (step < start - code || step >= end - code || matches(*code, 0xfeff0000, 0xd61f0000))
            return true;
    }
    return false;
}

/* Code that has just come back from a function may branch past a call. glibc 2.41 does so after its
 * cancellable call, whose result and number are then still in their registers. */
static bool may_have_skipped_call(const mcontext_t *machine, bool (*would_fault)(uintptr_t page)) {
    const uint32_t *next = (const uint32_t *)machine->pc;
    uintptr_t returned_to = machine->regs[LINK_REGISTER];
    if (machine->pc - returned_to > LONGEST_LEAD * sizeof *next ||
        returned_to % sizeof *next != 0 || would_fault(align_down(returned_to, PAGE_BYTES)))
        return false;
    return has_side_entrance(next - 1, next, (const uint32_t *)returned_to, next);
}

bool frame_follows_syscall(const ucontext_t *frame, bool (*would_fault)(uintptr_t page)) {
    const uint32_t svc_0 = 0xd4000001;
    uintptr_t previous = frame->uc_mcontext.pc - sizeof svc_0;
    return previous % sizeof svc_0 == 0 && !would_fault(align_down(previous, PAGE_BYTES)) &&
           *(const uint32_t *)previous == svc_0 &&
           !may_have_skipped_call(&frame->uc_mcontext, would_fault);
}

long syscall_site_number(const ucontext_t *frame, struct span libc,
                         bool (*would_fault)(uintptr_t page)) {
    (void)libc, (void)would_fault;
    return (int)frame->uc_mcontext.regs[NUMBER];
}

bool syscall_site_first_argument(const ucontext_t *frame, struct span function,
                                 bool (*would_fault)(uintptr_t page), long *argument) {
    const uint32_t *next = (const uint32_t *)frame->uc_mcontext.pc, *call = next - 1;
    const uint32_t *start = (const uint32_t *)function.start, *end = (const uint32_t *)function.end;
    if (!span_holds(function, (uintptr_t)call) || end - start > LONGEST_FUNCTION) return false;
    struct walk walk = {&frame->uc_mcontext, would_fault, .overwritten = 1};
    enum progress progress = SEARCHING;
    const uint32_t *first = call;
    while (progress == SEARCHING && first > start && call - first < LONGEST_LEAD)
        progress = step_back(&walk, *--first);
    *argument = walk.argument;
    return progress == FOUND && !has_side_entrance(first, next, start, end) &&
           !has_unknown_jump(start, end);
}
