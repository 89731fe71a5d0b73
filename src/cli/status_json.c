#include "cli/status.h"

#include <inttypes.h>

#include "cli/command.h"

static void put_options(const struct process_option *list) {
    printf(", \"options\": %s", list != NULL ? "{" : "null");
    if (list == NULL) return;
    for (size_t i = 0; list[i].name != NULL; i++) {
        printf("%s\"%s\": ", i > 0 ? ", " : "", list[i].name);
        put_json_text(list[i].value);
    }
    putchar('}');
}

static void put_messages(const char *const *lines) {
    printf(", \"messages\": %s", lines != NULL ? "[" : "null");
    if (lines == NULL) return;
    for (size_t i = 0; lines[i] != NULL; i++) {
        if (i > 0) fputs(", ", stdout);
        put_json_text(lines[i]);
    }
    putchar(']');
}

static void put_counter(const struct counter_row *row, uint64_t value) {
    printf("\"%s\": ", row->name);
    if (row->kind == COUNTER_STATE) {
        printf("\"%s\"", state_name(row, value));
    } else if (row->kind == COUNTER_FLAGS) {
        const char *names = flag_names(row, value, "\", \"");
        *names != '\0' ? printf("[\"%s\"]", names) : printf("[]");
    } else {
        printf("%" PRIu64, value);
    }
}

static void put_process(const struct process *process) {
    printf("{\"pid\": %d", process->id);
    put_json_member("name", process->name);
    put_json_member("executable", process->executable);
    printf(", \"protected\": %s", process_is_protected(process) ? "true" : "false");
    put_json_member("reason", process->reason);
    put_json_member("version", process->version);
    put_json_member("unit", process->place.unit);
    put_json_member("container", process->place.container);
    printf(", \"library_replaced\": %s", process->library_replaced ? "true" : "false");
    put_options(process->options);
    put_messages(process->messages);
    for (size_t i = 0; i < counter_table_rows && process_is_protected(process); i++) {
        fputs(", ", stdout);
        put_counter(&counter_table[i], counter_value(&process->counters, &counter_table[i]));
    }
    putchar('}');
}

void status_as_json_object(const struct process *process) {
    put_process(process);
    putchar('\n');
}

void status_as_json_array(const struct process *processes, size_t count) {
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ",\n " : "\n ", stdout);
        put_process(&processes[i]);
    }
    puts("\n]");
}
