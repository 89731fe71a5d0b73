#include "config/options_in_force.h"

#include <string.h>

#include "config/option_table.h"

static void add_choice(struct text *entry, const char *choices, uint64_t index) {
    for (; *choices != '\0'; choices++) {
        if (*choices == '|')
            index--;
        else if (index == 0)
            text_add(entry, (char[]){*choices, '\0'});
    }
}

static void add_size(struct text *entry, uint64_t bytes) {
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; bytes != 0 && bytes % KIB == 0 && unit + 1 < COUNT_OF(units); unit++) bytes /= KIB;
    text_add_decimal(entry, bytes);
    text_add(entry, units[unit]);
}

static void add_percentage(struct text *entry, uint64_t basis_points) {
    text_add_decimal(entry, basis_points / 100);
    if (basis_points % 100 != 0) {
        text_add(entry, ".");
        text_add_decimal(entry, basis_points / 10 % 10);
    }
    if (basis_points % 10 != 0) text_add_decimal(entry, basis_points % 10);
    text_add(entry, "%");
}

static void add_value(struct text *entry, const struct option_row *row, const char *field) {
    uint64_t value;
    memcpy(&value, field, sizeof value);
    if (row->type == OPTION_LOG)
        text_add(entry, field);
    else if (row->type == OPTION_SWITCH)
        text_add(entry, value ? "yes" : "no");
    else if (row->type == OPTION_CHOICE)
        add_choice(entry, row->expected, value);
    else if (value == SIZE_OFF)
        text_add(entry, "off");
    else if (row->type == OPTION_SIZE)
        add_size(entry, value);
    else if (row->type == OPTION_PERCENT)
        add_percentage(entry, value);
    else
        text_add_decimal(entry, value);
}

void options_write_in_force(struct options *target) {
    size_t used = 0;
    for (const struct option_row *row = option_table; row < option_table + option_table_rows;
         row++) {
        struct text entry;
        text_clear(&entry);
        enum option_mark mark =
            options_has_default(target, row) ? OPTION_IS_DEFAULT : OPTION_IS_CHANGED;
        text_add(&entry, (char[]){(char)mark, '\0'});
        text_add(&entry, row->name);
        text_add(&entry, "=");
        add_value(&entry, row, (const char *)target + row->offset);
        if (used + entry.length + 1 >= sizeof target->in_force) break;
        memcpy(target->in_force + used, entry.bytes, entry.length + 1);
        used += entry.length + 1;
    }
    target->in_force[used] = '\0';
}
