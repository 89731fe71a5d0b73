/* The formats are those of DWARF 5, section 6.4, and of .eh_frame in the Linux Standard Base. */
#include "elf/frame_rules.h"

#include <string.h>

#include "elf/frame_index.h"

/* clang-format off */
enum instruction {
    NOP, ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, OFFSET, RESTORE, UNDEFINED, SAME_VALUE, IN_REGISTER,
    REMEMBER_STATE, RESTORE_STATE, FRAME, FRAME_REGISTER, FRAME_OFFSET, FRAME_EXPRESSION,
    EXPRESSION, SIGNED_OFFSET, SIGNED_FRAME, SIGNED_FRAME_OFFSET, VALUE_OFFSET, SIGNED_VALUE_OFFSET,
    VALUE_EXPRESSION, TOGGLE_SIGNING = 0x2d, ARGUMENTS_SIZE,
    /* These have an operand in their low bits. */
    SHORT_ADVANCE = 0x40, SHORT_OFFSET = 0x80, SHORT_RESTORE = 0xc0, SHORT_FORM = 0xc0,
};
/* clang-format on */
enum { MOST_REMEMBERED = 3 };

/* Reading past the end gives zeros. */
struct cursor {
    const uint8_t *next, *end;
};

static struct cursor take_bytes(struct cursor *cursor, size_t length) {
    const uint8_t *start = cursor->next;
    cursor->next += smaller(length, cursor->end - start);
    return (struct cursor){start, cursor->next};
}

static uint8_t take_byte(struct cursor *cursor) {
    return cursor->next < cursor->end ? *cursor->next++ : 0;
}

static uint64_t take_fixed(struct cursor *cursor, size_t length) {
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++) value |= (uint64_t)take_byte(cursor) << 8 * i;
    return value;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed) {
    enum { MORE = 0x80, SIGN = 0x40, DIGIT_BITS = 7 };
    uint64_t value = 0;
    for (unsigned shift = 0; shift + DIGIT_BITS < 64; shift += DIGIT_BITS) {
        uint8_t byte = take_byte(cursor);
        value |= (uint64_t)(byte & ~MORE) << shift;
        if (byte & MORE) continue;
        return is_signed && (byte & SIGN) ? value | UINT64_MAX << (shift + DIGIT_BITS) : value;
    }
    return value;
}

static uint64_t take_unsigned(struct cursor *cursor) {
    return take_leb128(cursor, false);
}

static uint64_t take_signed(struct cursor *cursor) {
    return take_leb128(cursor, true);
}

/* As stored: no base is added. */
static uint64_t take_pointer(struct cursor *cursor, uint8_t encoding) {
    static const uint8_t lengths[8] = {sizeof(uintptr_t), 0, 2, 4, 8};
    size_t length = lengths[encoding % COUNT_OF(lengths)];
    return length != 0 ? take_fixed(cursor, length) : take_unsigned(cursor);
}

static struct cursor entry_at(const uint8_t *start) {
    uint32_t length;
    memcpy(&length, start, sizeof length);
    return (struct cursor){start + sizeof length, start + sizeof length + length};
}

/* What many functions share. */
struct common_entry {
    uint64_t code_scale, data_scale;
    uint8_t pointer_encoding;
    bool has_extras;
    struct cursor instructions;
};

static bool read_common(struct cursor cursor, struct common_entry *common,
                        struct frame_rules *rules) {
    take_bytes(&cursor, sizeof(uint32_t));
    uint8_t version = take_byte(&cursor);
    const char *features = (const char *)cursor.next;
    while (take_byte(&cursor) != '\0') continue;
    *common =
        (struct common_entry){.code_scale = take_unsigned(&cursor), .has_extras = *features == 'z'};
    common->data_scale = take_signed(&cursor);
    rules->return_register = version == 1 ? take_byte(&cursor) : take_unsigned(&cursor);
    struct cursor extras = take_bytes(&cursor, common->has_extras ? take_unsigned(&cursor) : 0);
    common->instructions = cursor;
    for (const char *feature = features; *feature != '\0'; feature++) {
        if (*feature == 'R') common->pointer_encoding = take_byte(&extras);
        if (*feature == 'L') take_byte(&extras);
        if (*feature == 'P') take_pointer(&extras, take_byte(&extras));
        if (*feature == 'S') rules->is_signal_frame = true;
    }
    return version <= 3 && rules->return_register < REGISTER_COUNT &&
           (common->has_extras || *features == '\0');
}

static struct rule rule_of(enum rule_kind kind, uint64_t base, uint64_t offset) {
    return (struct rule){base <= FRAME_ADDRESS ? kind : RULE_UNKNOWN, base, (int32_t)offset};
}

/* Signal frames and realigned stacks need a register plus an offset, and perhaps one load. */
static struct rule take_expression(struct cursor *cursor, bool gives_address) {
    enum { LOAD = 0x06, FIRST_REGISTER = 0x70 };
    struct cursor steps = take_bytes(cursor, take_unsigned(cursor));
    uint8_t base = take_byte(&steps) - FIRST_REGISTER;
    uint64_t offset = take_signed(&steps);
    bool loads = steps.next < steps.end;
    if (base >= REGISTER_COUNT ||
        (loads && (gives_address || take_byte(&steps) != LOAD || steps.next < steps.end)))
        return (struct rule){.kind = RULE_UNKNOWN};
    return rule_of(loads || gives_address ? RULE_STORED : RULE_SUM, base, offset);
}

struct machine {
    struct common_entry common;
    struct frame_rules *rules, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
    uintptr_t address;
};

static void set_register_rule(struct machine *machine, enum instruction code, uint64_t number,
                              struct cursor *cursor) {
    struct rule rule = {.kind = code == UNDEFINED ? RULE_UNKNOWN : RULE_UNCHANGED};
    if (code == OFFSET || code == SIGNED_OFFSET || code == VALUE_OFFSET ||
        code == SIGNED_VALUE_OFFSET)
        rule = rule_of(code < VALUE_OFFSET ? RULE_STORED : RULE_SUM, FRAME_ADDRESS,
                       take_leb128(cursor, code == SIGNED_OFFSET || code == SIGNED_VALUE_OFFSET) *
                           machine->common.data_scale);
    if (code == IN_REGISTER) rule = rule_of(RULE_SUM, take_unsigned(cursor), 0);
    if (code == EXPRESSION || code == VALUE_EXPRESSION)
        rule = take_expression(cursor, code == EXPRESSION);
    if (number < REGISTER_COUNT)
        machine->rules->of[number] = code == RESTORE ? machine->initial.of[number] : rule;
}

static void set_frame_rule(struct machine *machine, enum instruction code, struct cursor *cursor) {
    struct rule *rule = &machine->rules->of[FRAME_ADDRESS];
    if (code == FRAME_EXPRESSION) *rule = take_expression(cursor, false);
    if (code == FRAME || code == SIGNED_FRAME || code == FRAME_REGISTER)
        *rule = rule_of(RULE_SUM, take_unsigned(cursor), rule->offset);
    if (code == FRAME || code == FRAME_OFFSET) rule->offset = (int32_t)take_unsigned(cursor);
    if (code == SIGNED_FRAME || code == SIGNED_FRAME_OFFSET)
        rule->offset = (int32_t)(take_signed(cursor) * machine->common.data_scale);
}

/* Returns false for an instruction that it cannot carry out. */
static bool step(struct machine *machine, struct cursor *cursor) {
    uint8_t byte = take_byte(cursor), operand = byte & ~SHORT_FORM;
    enum instruction code = byte & SHORT_FORM ? byte & SHORT_FORM : byte;
    /* clang-format off */
    switch (code) {
    case NOP: case TOGGLE_SIGNING: /* Every return address is stripped. */
        return true;
    case ARGUMENTS_SIZE:
        take_unsigned(cursor);
        return true;
    case SHORT_ADVANCE:
        machine->address += operand * machine->common.code_scale;
        return true;
    case ADVANCE_1: case ADVANCE_2: case ADVANCE_4:
        machine->address += take_fixed(cursor, 1 << (code - ADVANCE_1)) * machine->common.code_scale;
        return true;
    case SHORT_OFFSET: case SHORT_RESTORE:
        set_register_rule(machine, code == SHORT_OFFSET ? OFFSET : RESTORE, operand, cursor);
        return true;
    case OFFSET: case SIGNED_OFFSET: case VALUE_OFFSET: case SIGNED_VALUE_OFFSET: case RESTORE:
    case UNDEFINED: case SAME_VALUE: case IN_REGISTER: case EXPRESSION: case VALUE_EXPRESSION:
        set_register_rule(machine, code, take_unsigned(cursor), cursor);
        return true;
    case FRAME: case SIGNED_FRAME: case FRAME_REGISTER: case FRAME_OFFSET:
    case SIGNED_FRAME_OFFSET: case FRAME_EXPRESSION:
        set_frame_rule(machine, code, cursor);
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED) return false;
        machine->remembered[machine->remembered_count++] = *machine->rules;
        return true;
    case RESTORE_STATE:
        if (machine->remembered_count == 0) return false;
        *machine->rules = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return false;
    }
    /* clang-format on */
}

static bool run(struct machine *machine, struct cursor cursor, uintptr_t address) {
    while (cursor.next < cursor.end && machine->address <= address)
        if (!step(machine, &cursor)) return false;
    return true;
}

/* Returns the function's code, which is empty if the address lies in none, and its instructions. */
static struct span read_function(uintptr_t address, struct common_entry *common,
                                 struct frame_rules *rules, struct cursor *cursor) {
    struct frame_entry entry = frame_index_search(address);
    if (entry.start == NULL) return (struct span){0};
    *cursor = entry_at(entry.start);
    const uint8_t *link = cursor->next;
    if (!read_common(entry_at(link - take_fixed(cursor, sizeof(uint32_t))), common, rules))
        return (struct span){0};
    /* The function's start and length. */
    take_pointer(cursor, common->pointer_encoding);
    size_t length = take_pointer(cursor, common->pointer_encoding);
    if (address - entry.function >= length) return (struct span){0};
    if (common->has_extras) take_bytes(cursor, take_unsigned(cursor));
    return (struct span){entry.function, entry.function + length};
}

bool frame_rules_at(uintptr_t address, struct frame_rules *rules) {
    *rules = (struct frame_rules){0};
    struct machine machine = {.rules = rules};
    struct cursor instructions = {0};
    machine.address = read_function(address, &machine.common, rules, &instructions).start;
    if (machine.address == 0 || !run(&machine, machine.common.instructions, address)) return false;
    machine.initial = *rules;
    return run(&machine, instructions, address);
}

struct span frame_rules_function(uintptr_t address) {
    if (frame_index_needs_lock(address)) return (struct span){0};
    struct frame_rules unused;
    return read_function(address, &(struct common_entry){0}, &unused, &(struct cursor){0});
}
