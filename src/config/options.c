#include "config/options.h"

#include <string.h>

#include "config/option_table.h"
#include "config/study.h"
#include "config/values.h"
#include "minesweeper.h"

struct options options;

static bool parse_choice(struct slice text, const char *choices, uint64_t *index) {
    for (*index = 0; *choices != '\0'; ++*index) {
        char choice[32] = "";
        size_t length = strcspn(choices, "|");
        memcpy(choice, choices, smaller(length, sizeof choice - 1));
        if (value_matches(text, choice)) return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_bounded(const struct option_row *row, struct slice text, uint64_t *value) {
    if (row->most == SIZE_OFF && value_parse_switch(text, value) && *value == 0) {
        *value = SIZE_OFF;
        return true;
    }
    bool parsed = row->type == OPTION_COUNT  ? value_parse_count(text, value)
                  : row->type == OPTION_SIZE ? value_parse_size(text, value)
                                             : value_parse_percentage(text, value);
    return parsed && *value >= row->least && *value <= row->most;
}

static bool store_log(char *log, struct slice text) {
    if (value_matches(text, "stderr")) text = slice_of("stderr");
    if (value_matches(text, "syslog")) text = slice_of("syslog");
    if (text.length == 0 || text.length >= LOG_PATH_CAPACITY) return false;
    memcpy(log, text.start, text.length);
    log[text.length] = '\0';
    return true;
}

static bool parse_as_number(const struct option_row *row, struct slice text, uint64_t *value) {
    return row->type == OPTION_SWITCH   ? value_parse_switch(text, value)
           : row->type == OPTION_CHOICE ? parse_choice(text, row->expected, value)
                                        : parse_bounded(row, text, value);
}

static bool store(struct options *target, const struct option_row *row, struct slice text) {
    char *field = (char *)target + row->offset;
    if (row->type == OPTION_LOG) return store_log(field, text);
    uint64_t value = 0;
    bool parsed = parse_as_number(row, text, &value);
    if (parsed) memcpy(field, &value, sizeof value);
    return parsed;
}

void options_set_defaults(struct options *target) {
    target->given = 0;
    for (size_t i = 0; i < option_table_rows; i++)
        store(target, &option_table[i], slice_of(option_table[i].initial));
}

bool options_was_given(const struct options *target, const char *name) {
    for (size_t i = 0; i < option_table_rows; i++)
        if (strcmp(option_table[i].name, name) == 0) return target->given >> i & 1;
    return false;
}

bool options_has_default(const struct options *target, const struct option_row *row) {
    const char *field = (const char *)target + row->offset;
    if (row->type == OPTION_LOG) return strcmp(field, row->initial) == 0;
    uint64_t initial = 0;
    parse_as_number(row, slice_of(row->initial), &initial);
    return memcmp(field, &initial, sizeof initial) == 0;
}

void options_apply_policy(struct options *target) {
    for (size_t i = 0; i < option_table_rows && target->policy == POLICY_PAPER; i++)
        if (option_table[i].paper != NULL && !(target->given >> i & 1))
            store(target, &option_table[i], slice_of(option_table[i].paper));
    /* The stages before the quarantine pass every block to the backend. */
    if (IS_STUDY_BUILD && target->study_stage < STAGE_QUARANTINE) target->reuse = false;
}

void options_settle(struct options *target, options_complaint *complain, void *context) {
    if (target->freed == FREED_KEEP && target->write_after_free != ON_ERROR_IGNORE) {
        target->write_after_free = ON_ERROR_IGNORE;
        complain("freed=keep cannot be combined with write_after_free, which looks for zeros; "
                 "using write_after_free=off",
                 context);
    }
    if (target->freed == FREED_KEEP && target->dangling == DANGLING_POISON) {
        target->dangling = DANGLING_PIN;
        complain("freed=keep cannot be combined with dangling=poison, which would make the kept "
                 "contents unreachable; using dangling=pin",
                 context);
    }
    target->needs_stops =
        target->mode == MINESWEEPER_MOSTLY_CONCURRENT || target->dangling == DANGLING_POISON;
}

void options_set(struct options *target, struct slice key, struct slice value,
                 options_complaint *complain, void *context) {
    size_t index = 0;
    key = value_trim(key);
    while (index < option_table_rows && !value_matches(key, option_table[index].name)) index++;
    struct text problem;
    text_clear(&problem);
    if (index == option_table_rows) {
        text_add(&problem, "unknown option ");
        text_add_quoted(&problem, key);
        complain(problem.bytes, context);
        return;
    }
    const struct option_row *row = &option_table[index];
    if (value.start == NULL) value = slice_of(row->type == OPTION_SWITCH ? "yes" : "");
    value = value_unquote(value_trim(value));
    if (store(target, row, value)) {
        target->given |= UINT64_C(1) << index;
        return;
    }
    text_add(&problem, "bad value ");
    text_add_quoted(&problem, value);
    text_add(&problem, " for ");
    text_add(&problem, row->name);
    text_add(&problem, ": expected ");
    text_add(&problem, row->expected);
    complain(problem.bytes, context);
}

static bool begins_pair(const char *text) {
    static const char key_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-";
    size_t length = strspn(text, key_characters);
    return length > 0 && text[length + strspn(text + length, " \t")] == '=';
}

/* A value ends at a separator outside quotes, or at a blank that the next key= follows. */
static size_t value_length(const char *value) {
    size_t length = strspn(value, " \t");
    const char *closing = value[length] == '"' || value[length] == '\''
                              ? strchr(value + length + 1, value[length])
                              : NULL;
    if (closing != NULL) length = closing - value;
    for (; strchr(",;\n", value[length]) == NULL; length++)
        if (length > 0 && strchr(" \t", value[length - 1]) && begins_pair(value + length)) break;
    return length;
}

void options_parse(struct options *target, const char *list, options_complaint *complain,
                   void *context) {
    while (*(list += strspn(list, ",; \t\r\n")) != '\0') {
        struct slice key = {list, strcspn(list, "=,;\n")}, value = {NULL, 0};
        list += key.length;
        if (*list == '=') {
            list++;
            value = (struct slice){list, value_length(list)};
            list += value.length;
        }
        options_set(target, key, value, complain, context);
    }
}
